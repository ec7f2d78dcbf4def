"""The rate that all audio is brought to, and how much of it one message may hold."""

SAMPLE_RATE = 8000  # Hz: radio carries nothing above 4 kHz
MAX_BYTES = 32 * 2**20
MAX_SECONDS = 600.0
