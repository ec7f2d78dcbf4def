"""Continuous sound, as from a microphone, cut into turns."""
