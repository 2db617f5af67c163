"""Load: files, URLs and frames become partitions of Arrow batches, and a bounded sample."""
