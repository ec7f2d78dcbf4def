"""The parts of `streamclust mic`."""
