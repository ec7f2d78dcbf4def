"""Streaming speaker diarization for push-to-talk audio."""
