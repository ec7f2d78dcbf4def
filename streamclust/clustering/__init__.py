"""Ways to group a window of voiceprints by speaker."""
