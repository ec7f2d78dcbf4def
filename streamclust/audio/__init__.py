"""From the bytes of a file to frames of speech."""
