"""From speech to a voiceprint."""
