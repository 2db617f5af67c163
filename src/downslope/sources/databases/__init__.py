"""Tables in SQLite and PostgreSQL, read and written through ADBC."""
