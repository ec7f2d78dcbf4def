"""The HTTP server, and who may use it."""
