"""Results to terminal tables, plots and HTML."""
