"""The bundled example tables and their jobs."""
