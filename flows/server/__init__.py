"""The Prefect server: whose to use, and how ours is started, reached and stopped."""
