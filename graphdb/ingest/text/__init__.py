"""Cleaning a text, and finding the dumps in it."""
