"""The HTTP server and the explorer."""
