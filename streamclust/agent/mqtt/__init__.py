"""The broker's side of the daemon: messages in, acknowledgements and events out."""
