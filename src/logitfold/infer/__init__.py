"""What the coefficients say: odds ratios, their intervals and tests."""
