"""Results as tables, plots, HTML and XML."""
