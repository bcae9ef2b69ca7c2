"""GPU correctness checks against the CPU, and throughput against comparable libraries."""
