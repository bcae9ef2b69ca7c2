"""The implementations of the long-running commands, one module each."""
