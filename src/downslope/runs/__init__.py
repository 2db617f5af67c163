"""The reports folder: earlier runs, gates, indexes and atomic publishing."""
