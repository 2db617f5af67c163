"""The formats that are read, and how a file's format is told: by its first bytes, and then by its ending.

A format is a module of this package with `open_table(file, options) -> TableMetadata`, and a line in `FORMATS`.
"""

import importlib
import re
from dataclasses import dataclass

from downslope.errors import InputError
from downslope.sources.partition import OpenOptions, TableMetadata
from downslope.sources.storage import FileRef


@dataclass(frozen=True)
class Format:
    """Its module is imported only when a file needs it."""

    module: str
    endings: tuple[str, ...]
    signature: bytes = rb"(?!)"  # a pattern that the file's first bytes match


PARQUET = Format("parquet", (".parquet", ".pq", ".parq"), rb"PAR1\x15")
DELIMITED = Format("delimited", (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data", ".xls"))
FORMATS = (
    PARQUET,
    Format("feather", (".feather", ".arrow"), rb"ARROW1\0"),
    # Programs often call a text export ".xls", so that ending alone does not make a workbook.
    Format("workbook", (".xlsx", ".xlsm", ".xlsb", ".ods"), rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    Format("json_lines", (".jsonl", ".ndjson", ".json"), rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"'),
    DELIMITED,
)
TABLE_ENDINGS = tuple(ending for known in FORMATS for ending in known.endings)


@dataclass(frozen=True)
class ForeignFormat:
    """A format that is not read, but is named for what it is."""

    name: str
    endings: tuple[str, ...]
    signature: bytes
    remedy: str = "Export the table as CSV or Parquet."


FOREIGN_FORMATS = (
    ForeignFormat("an SPSS file", (".sav", ".zsav", ".por"), rb"\$FL[23]@"),
    ForeignFormat("a SAS file", (".sas7bdat", ".xpt"), rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB"),
    ForeignFormat("a Stata file", (".dta",), rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0"),
    ForeignFormat("an R data file", (".rds", ".rdata", ".rda"), rb"RD[AX][23]\n|X\n\0\0\0[\x02\x03]"),
    ForeignFormat("an Access database", (".mdb", ".accdb"), rb".{4}Standard (Jet|ACE) DB"),
    ForeignFormat("a DuckDB database", (".duckdb",), rb".{8}DUCK[\0-\x7f]\0\0\0"),
    ForeignFormat("a dBase database file", (".dbf",), rb"(?!)"),
    ForeignFormat("a PostgreSQL dump", (), rb"PGDMP[\0-\x08]", "Restore it, and give postgresql://host/db#TABLE."),
    ForeignFormat(
        "a SQLite database",
        (".sqlite", ".sqlite3", ".db"),
        rb"SQLite format 3\0",
        "Give it as a plain file on this machine, with its table: shop.db#sales.",
    ),
    ForeignFormat("a MATLAB file", (".mat",), rb"MATLAB \d\.\d MAT"),
    ForeignFormat("an HDF5 file", (".h5", ".hdf5"), rb"\x89HDF"),
    ForeignFormat("a NumPy array", (".npy",), rb"\x93NUMPY"),
    ForeignFormat("a Python pickle", (".pkl", ".pickle"), rb"\x80[\x04\x05]\x95"),
    ForeignFormat("an Avro file", (".avro",), rb"Obj\x01"),
    ForeignFormat("an ORC file", (".orc",), rb"ORC[\0-\x08\x11]"),
    ForeignFormat("a PDF document", (), rb"%PDF-\d", "Export the table as CSV from the program that made it."),
    ForeignFormat("a tar archive", (".tar", ".tgz"), rb".{257}ustar[\0 ]", "Unpack it, and give the folder."),
    ForeignFormat("a 7z or RAR archive", (".7z", ".rar"), rb"7z\xbc\xaf|Rar!\x1a", "Unpack it, and give the folder."),
)
FOREIGN_ENDINGS = tuple(ending for known in FOREIGN_FORMATS for ending in known.endings)


def open_file(file: FileRef, options: OpenOptions) -> TableMetadata:
    """Opens a file as the format that it has, whatever it is called."""
    module = importlib.import_module(f"downslope.sources.{_format_of(file).module}")
    metadata: TableMetadata = module.open_table(file, options)
    return metadata


def _format_of(file: FileRef) -> Format:
    for known in FORMATS:
        if re.match(known.signature, file.head):
            return known
    ending = file.suffix
    for foreign in FOREIGN_FORMATS:
        if re.match(foreign.signature, file.head, re.S) or (ending in foreign.endings and b"\0" in file.head):
            raise InputError(f"{file.label} is {foreign.name}, which is not read. {foreign.remedy}")
    if file.downloaded or not file.head:  # a URL's ending says little about what the server sends
        return DELIMITED
    return next((known for known in FORMATS if ending in known.endings), DELIMITED)
