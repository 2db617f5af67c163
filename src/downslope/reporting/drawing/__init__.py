"""Charts as plain data, and their painters: SVG for report.html, PNG for Markdown, and matplotlib for notebooks."""
