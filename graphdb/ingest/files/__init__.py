"""Finding files, and unpacking them."""
