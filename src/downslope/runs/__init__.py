"""A job's history: its folder, result.json, what changed between runs, gates and notices."""
