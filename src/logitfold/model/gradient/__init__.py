"""Training by gradient steps, on a table or on rows as they come."""
