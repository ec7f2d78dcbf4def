"""The agent's work on its streams: synchronous, and off the event loop."""
