"""The evidence that two samples share a writer, and where on the page it lies."""
