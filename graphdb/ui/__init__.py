"""The explorer: a local server over `graphdb.Database`, and in page/ what it shows in the browser."""
