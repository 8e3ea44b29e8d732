"""Weights and penalties to coefficients."""
