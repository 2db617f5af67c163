"""The fitted model: its form, its file, its predictions and its exports."""
