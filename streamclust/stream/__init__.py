"""The engine of one stream: synchronous, with no clock and no I/O."""
