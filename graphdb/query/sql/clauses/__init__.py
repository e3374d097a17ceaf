"""From clauses to a chain of SELECTs."""
