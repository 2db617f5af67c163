"""Evaluate: validation, standard errors and findings."""
