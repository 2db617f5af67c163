"""The largest input that is taken. Past these, the input is refused; docs/sources.md lists them."""

COLUMNS = 5_000
TERMS = 2_000
LINE_BYTES = 4 * 2**20
WORKBOOK_BYTES = 2**30  # unpacked
WORKBOOK_CELLS = 50_000_000  # from A1 to a sheet's furthest values
SPARSE_WORKBOOK_CELLS = 20_000_000  # the same, where under one in a hundred holds a value
JSON_OBJECT_BYTES = 128 * 2**20  # a file that is one object is read into memory whole
MODEL_BYTES = 256 * 2**20
MAGNITUDE = 1e100  # squares of larger numbers, or of numbers below its inverse, would leave the range of a double
LISTED_ROWS = 1_000_000  # further dropped rows are counted but not listed
EXCEL_ROWS = 2**20 - 1  # under the header of a workbook that is written
EXCEL_CELL_CHARACTERS = 32_767
