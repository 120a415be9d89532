"""From a file to its lines of handwriting."""
