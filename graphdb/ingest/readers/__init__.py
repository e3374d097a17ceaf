"""One package for each format. Each declares a `Format`, which `graphdb.ingest.registry` finds."""
