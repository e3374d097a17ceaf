"""What an answer could not see: the sizes and costs that it read, and that are unknown or partial."""
