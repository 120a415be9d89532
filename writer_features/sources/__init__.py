"""Sources turn a sample's ink into a vector. Each is one file here, or comes from another package.

They import their heavy code on first use, so that reading the settings stays quick.
"""
