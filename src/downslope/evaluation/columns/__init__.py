"""Works out the whole effect of each column from the terms of a fitted model."""
