"""The first stage: from query text to a syntax tree."""
