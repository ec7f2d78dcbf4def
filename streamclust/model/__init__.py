"""A trained model: its parts, its folder on disk, and the one that ships."""
