"""Fitting a model to folders of speakers. Nothing at run time imports this."""
