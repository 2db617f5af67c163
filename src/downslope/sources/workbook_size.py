"""Measures a workbook before it is loaded. Loading a sheet takes memory for every cell that its values span."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree

from downslope.config import limits
from downslope.errors import InputError

_CHUNK_BYTES = 2**22
_LONGEST_TAG = 512
# Columns A to Z of all Excel's rows are within the limit, so a sheet without such a cell needs no measuring.
_FAR_CELL = re.compile(rb' r="[A-Z](?:[A-Z]|\d{8})')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,10})"[^<>]*+(?<!/)>\s*<(?!/)')  # not one that only has a format


def oversized_sheets(stream: IO[bytes], label: str, size: int) -> dict[str, int]:
    """The sheets of an .xlsx file that span too many cells, with their number. Refuses a file that is too large."""
    if not zipfile.is_zipfile(stream):
        _check_bytes(label, size)
        return {}
    with zipfile.ZipFile(stream) as archive:
        _check_bytes(label, sum(entry.file_size for entry in archive.infolist()))
        spans = {name: _span(archive, part) for name, part in _sheet_parts(archive).items()}
    return {name: cells for name, cells in spans.items() if cells > limits.WORKBOOK_CELLS}


def too_many_cells(label: str, cells: int) -> InputError:
    """The error for a sheet past the limit."""
    return InputError(
        f"{label} has a sheet that spans {cells:,} cells, and the limit is {limits.WORKBOOK_CELLS:,}. "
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


def _span(archive: zipfile.ZipFile, part: str) -> int:
    """Rows times columns, from A1 to the furthest values. A sheet's stated extent may be wrong either way."""
    if not any(map(_FAR_CELL.search, _chunks(archive, part))):
        return 0
    rows = columns = 0
    for chunk in _chunks(archive, part):
        if cells := _FILLED_CELL.findall(chunk):
            letters, numbers = map(set, zip(*cells, strict=True))
            rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column_number, letters))
    return rows * columns


def _chunks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """Chunks that overlap, so that each tag is whole in one of them."""
    chunk = b""
    with archive.open(part) as stream:
        while more := stream.read(_CHUNK_BYTES):
            chunk = chunk[-_LONGEST_TAG:] + more
            yield chunk


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
