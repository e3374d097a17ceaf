"""Where files are read: in this process, in worker processes or on a cluster."""
