"""One file for each section of the report. Each gives blocks of the typed document, and no markup."""
