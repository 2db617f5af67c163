"""Plot and report."""
