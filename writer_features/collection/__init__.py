"""Stored pages, and the questions that can be put to them."""
