"""Load: files, URLs, databases and frames become partitions of Arrow batches. Tables are written out here too."""
