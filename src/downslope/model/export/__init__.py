"""The model outside Python: one program of formulas, which SQL, a workbook and the report's calculator all read."""
