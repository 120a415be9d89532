"""Benchmarks, and the checks for leakage between training and test."""
