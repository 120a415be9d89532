"""From a file to the ink of one page."""
