"""Maximum likelihood, separation and Firth's method."""
