"""Measured times: reading what profilers write, and matching it to a model's nodes."""
