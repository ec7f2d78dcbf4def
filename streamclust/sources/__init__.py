"""Where segments come from: sessions, radio recorders and their messages."""
