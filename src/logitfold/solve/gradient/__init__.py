"""Gradient steps, a row or a batch at a time."""
