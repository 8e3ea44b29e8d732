"""Exact leave-one-out from one full fit."""
