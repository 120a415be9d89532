"""The local web page of `serve`."""
