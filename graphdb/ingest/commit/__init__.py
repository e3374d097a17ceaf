"""Naming the models that were read, and writing them to the database."""
