"""The second stage: what a query means and needs, worked out from its syntax. No SQL is written here."""
