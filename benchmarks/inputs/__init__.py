"""The dumps that the benchmarks read: seeded networks, a writer for each format, and folders of them."""
