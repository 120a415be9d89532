"""The workbench of `serve`: parse a request, call, answer."""
