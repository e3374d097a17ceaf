"""The last stage: from the syntax tree and the plans of its patterns to one SQL statement."""
