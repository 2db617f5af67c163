"""Terms: what the cleaned columns give the model, and the choice among forms."""
