"""Benchmarks and their metrics, and the checks for leakage between training and test."""
