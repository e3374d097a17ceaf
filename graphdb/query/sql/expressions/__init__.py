"""From the expressions of the syntax tree to typed SQL."""
