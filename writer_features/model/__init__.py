"""Fitting, and the model file."""
