"""Pipeline recipes and published figures, installed as package data."""
