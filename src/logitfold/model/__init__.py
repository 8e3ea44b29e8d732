"""Settings, training, the fitted model and its file."""
