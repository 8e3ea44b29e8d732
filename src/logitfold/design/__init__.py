"""Columns to a design matrix, and a weighting of the rows to its penalty."""
