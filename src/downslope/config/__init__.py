"""Settings, jobs, addresses and limits: what the user asks for."""
