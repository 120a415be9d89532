"""Stored samples, the user's edits of them, and searching."""
