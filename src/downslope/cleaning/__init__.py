"""Clean: decide how each column is read, and read it."""
