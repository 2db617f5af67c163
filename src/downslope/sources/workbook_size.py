"""Measures a workbook before it is loaded. Loading a sheet takes memory for every cell that its values span."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree

from downslope.config import limits
from downslope.errors import InputError

_CHUNK_BYTES = 2**22
_LONGEST_TAG = 512
_SPARSE_SHARE = 0.01
# A1 to ZZ9999 and A1 to Z99999 are within the limits, so a sheet with no cell beyond them needs no measuring.
_FAR_CELL = re.compile(rb' r="[A-Z](?:[A-Z]{2}|[A-Z]\d{5}|\d{6})')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,10})"[^<>]*+(?<!/)>\s*<(?!/)')  # not one that only has a format
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class Extent:
    """How far a sheet's values reach from A1, and how many there are."""

    rows: int = 0
    columns: int = 0
    values: int = 0

    @property
    def cells(self) -> int:
        """The cells that the values span."""
        return self.rows * self.columns

    @property
    def limit(self) -> int:
        """The most cells that such a sheet may span."""
        sparse = self.values < _SPARSE_SHARE * self.cells
        return min(limits.SPARSE_WORKBOOK_CELLS, limits.WORKBOOK_CELLS) if sparse else limits.WORKBOOK_CELLS


def oversized_sheets(stream: IO[bytes], label: str, size: int) -> dict[str, Extent]:
    """The sheets of an .xlsx or .ods file that span too many cells. Refuses a file that is too large."""
    if not zipfile.is_zipfile(stream):
        _check_bytes(label, size)
        return {}
    with zipfile.ZipFile(stream) as archive:
        _check_bytes(label, sum(entry.file_size for entry in archive.infolist()))
        if "content.xml" in archive.namelist():
            # The library loads all of an .ods file's sheets as it opens it, so none can be passed over.
            for extent in _ods_extents(archive):
                if extent.cells > extent.limit:
                    raise too_many_cells(label, extent.cells, extent.limit)
        extents = {name: _xlsx_extent(archive, part) for name, part in _sheet_parts(archive).items()}
    return {name: extent for name, extent in extents.items() if extent.cells > extent.limit}


def too_many_cells(label: str, cells: int, limit: int) -> InputError:
    """The error for a sheet past the limit."""
    which = "the limit" if limit == limits.WORKBOOK_CELLS else "the limit for a nearly empty one"
    return InputError(
        f"{label} has a sheet that spans {cells:,} cells, and {which} is {limit:,}. "
        "Delete stray cells far from the table, or save the sheet as CSV, which has no limit."
    )


def _check_bytes(label: str, size: int) -> None:
    if size > limits.WORKBOOK_BYTES:
        raise InputError(
            f"{label} unpacks to {size / 2**20:,.0f} MB, and the limit for a workbook is "
            f"{limits.WORKBOOK_BYTES // 2**20:,} MB. Save the sheet as CSV, which has no limit."
        )


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """For each sheet's name, the member of the archive that holds its cells."""
    members = set(archive.namelist())
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= members:
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): str(PurePosixPath("/xl", link.get("Target", ""))).lstrip("/") for link in links}
    parts = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if targets.get(link) in members:
            parts[sheet.get("name", "")] = targets[link]
    return parts


def _xlsx_extent(archive: zipfile.ZipFile, part: str) -> Extent:
    """Measured from the cells, as the extent that a sheet states may be wrong either way."""
    extent = Extent()
    if any(map(_FAR_CELL.search, _chunks(archive, part))):
        for cells in filter(None, map(_FILLED_CELL.findall, _chunks(archive, part))):
            letters, numbers = map(set, zip(*cells, strict=True))
            extent.rows = max(extent.rows, *map(int, numbers))
            extent.columns = max(extent.columns, *map(_column_number, letters))
            extent.values += len(cells)
    return extent


def _ods_extents(archive: zipfile.ZipFile) -> Iterator[Extent]:
    """OpenDocument gives no cell's place: it is counted from the rows and cells before it, which may be repeated."""
    extent, rows = Extent(), 0
    with archive.open("content.xml") as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag == f"{_ODS_TABLE}table-row":
                repeats, columns = int(element.get(f"{_ODS_TABLE}number-rows-repeated", 1)), 0
                rows += repeats
                for cell in element:
                    width = int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1))
                    columns += width
                    if cell.get(_ODS_TYPE):
                        extent = Extent(rows, max(extent.columns, columns), extent.values + repeats * width)
                element.clear()
            elif element.tag == f"{_ODS_TABLE}table":
                yield extent
                extent, rows = Extent(), 0


def _chunks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """Chunks that overlap, so that each tag is whole in one of them."""
    chunk = b""
    with archive.open(part) as stream:
        while more := stream.read(_CHUNK_BYTES):
            chunk = chunk[-_LONGEST_TAG:] + more
            yield chunk


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
