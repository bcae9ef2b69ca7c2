"""Retrofitting of word vectors to a weighted graph."""
