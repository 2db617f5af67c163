"""What a reader should know before acting on a fit."""
