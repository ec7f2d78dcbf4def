"""How good a clustering is: measured against the truth, or estimated without it."""
