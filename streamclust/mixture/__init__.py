"""Valente and Wellekens: a recording as a mixture of speakers, each a mixture of Gaussians over frames."""
