"""One Prefect task for each stage of the pipeline."""

import os

# Prefect sends usage data by default. Each switch covers a different sender, and both are read on import.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
