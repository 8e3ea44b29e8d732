"""Thin scikit-learn classes over `model`."""
