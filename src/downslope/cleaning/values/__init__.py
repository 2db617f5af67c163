"""How a cell is written: numbers, units, dates and levels."""
