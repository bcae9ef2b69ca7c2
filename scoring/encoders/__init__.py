"""Encoder inference: checkpoints, tokenization, packed batches and precision."""
