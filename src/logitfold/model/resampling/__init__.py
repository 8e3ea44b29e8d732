"""Held-out predictions, equal to those of a fresh fit to each training set."""
