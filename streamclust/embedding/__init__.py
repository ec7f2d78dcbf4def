"""From speech to a voiceprint, and the space in which voiceprints are compared."""
