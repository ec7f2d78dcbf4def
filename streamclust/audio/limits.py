"""The rate that all audio is brought to, and how much of it one message may hold."""

SAMPLE_RATE = 8000  # Hz: radio carries nothing above 4 kHz
MAX_BYTES = 32 * 2**20
MAX_JSON_BYTES = MAX_BYTES * 3 // 2  # room for the largest audio in base64
MAX_SECONDS = 600.0
# Hz. No speech is recorded outside these, and resampling from there takes memory out of all proportion.
LOWEST_RATE, HIGHEST_RATE = 2000, 768_000
