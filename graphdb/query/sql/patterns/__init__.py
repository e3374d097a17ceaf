"""From the patterns of a MATCH to joins and recursion."""
