"""The report: sections build a typed document, which templates render as Markdown and HTML."""
