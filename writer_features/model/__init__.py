"""Fit a model, encode samples with it, and store it."""
