"""Scan: one pass over the rows gives the moments of each fold, and the counts that confirm or correct the schema."""
