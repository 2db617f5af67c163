"""The parts of the benchmark. Each prints one or two Markdown tables."""
