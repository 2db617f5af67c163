"""Reads Excel and OpenDocument workbooks."""

import itertools
import re
import zipfile
from collections.abc import Collection
from dataclasses import replace
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from downslope.config import limits
from downslope.errors import InputError, suggestion
from downslope.sources.frames import from_columns, from_values
from downslope.sources.header import HEAD_ROWS, find_header, name_key, named
from downslope.sources.partition import Guess, OpenOptions, Skipped, TableMetadata
from downslope.sources.storage import FileRef, unpacked


def open_table(file: FileRef, options: OpenOptions) -> TableMetadata:
    file, settings, hints = unpacked(file, options.scratch), options.settings, options.hints
    with file.open() as stream:
        _check_size(file, stream)
        book = CalamineWorkbook.from_filelike(stream)
        merges = file.suffix in (".xlsx", ".xlsm", ".xls")  # the other formats do not give their merged cells
        names = _candidates(book, settings.sheet, file.label)
        try:
            sheets = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in names]
        except CalamineError as error:  # the reader has a guard of its own, for a sheet that understates its extent
            if asked := re.search(r"(\d+) cells requested", str(error)):
                _check_cells(file, int(asked[1]))
            raise
        merits = [_merit(sheet, hints) for sheet in sheets]
        sheet = sheets[merits.index(max(merits))]
        _check_cells(file, (sheet.total_height + 1) * (sheet.total_width + 1))
        rows, merged = sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges if merges else None
    for (top, left), (bottom, _) in merged or ():  # a cell merged downward holds for each of its rows
        for row in rows[top + 1 : bottom + 1] if top < len(rows) and left < len(rows[top]) else ():
            row[left] = rows[top][left]
    given = None if settings.header_line is None else settings.header_line - 1
    head = [[_text(cell) for cell in row] for row in rows[: HEAD_ROWS + (given or 0)]]
    header = find_header(head, hints, file.label, given)
    body = rows[header.first_data_row :]
    columns = [from_values([None if row[i] == "" else row[i] for row in body]) for i in range(len(header.names))]
    contents = from_columns(header.names, columns, file.label, header.first_data_row, header.row is not None)
    guesses = [("There is no header" if header.row is None else f"The header is row {header.row + 1}", "--header-line")]
    if len(names) > 1:
        guesses.insert(0, (f'The table is on the sheet "{sheet.name}", one of {len(names)}', "--sheet"))
    alike = [
        other.name
        for other, merit in zip(sheets, merits, strict=True)
        if other is not sheet and merit[0] == max(merits)[0] > 0 and other.width == sheet.width
    ]
    return replace(
        contents,
        skipped=tuple(Skipped(f'the sheet "{name}"', "only one sheet is read", True) for name in alike),
        units=header.units,
        guesses=tuple(Guess(*guess) for guess in guesses),
    )


def _text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _candidates(book: CalamineWorkbook, wanted: str | None, label: str) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
    if matches := [name for name in names if name_key(name) == name_key(wanted)]:
        return matches[:1]
    raise InputError(f'{label} has no sheet "{wanted}".{suggestion(wanted, names)} Its sheets are: {", ".join(names)}.')


def _merit(sheet: Any, hints: Collection[str]) -> tuple[int, int]:
    """The sheet with the table has the named columns side by side, and then the most cells."""
    head = itertools.islice(sheet.iter_rows(), 100) if sheet.height else ()
    return max((named(list(map(_text, row)), hints) for row in head), default=0), sheet.height * sheet.width


def _check_size(file: FileRef, stream: IO[bytes]) -> None:
    """Refuses from the archive's directory and each sheet's stated extent, before anything is unpacked."""
    size = file.size
    if zipfile.is_zipfile(stream):
        with zipfile.ZipFile(stream) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            for name in archive.namelist():
                with archive.open(name) as part:
                    extent = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', part.read(2048))
                if extent:
                    width = sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(extent[1])))
                    _check_cells(file, width * int(extent[2]))
    if size > limits.WORKBOOK_BYTES:
        raise InputError(
            f"{file.label} unpacks to {size / 2**20:,.0f} MB, and the limit for a workbook is "
            f"{limits.WORKBOOK_BYTES // 2**20:,} MB. Save the sheet as CSV, which has no limit."
        )
    stream.seek(0)


def _check_cells(file: FileRef, cells: int) -> None:
    if cells > limits.WORKBOOK_CELLS:
        raise InputError(
            f"{file.label} has a sheet that spans {cells:,} cells, and the limit is {limits.WORKBOOK_CELLS:,}. "
            "Delete stray cells far from the table, or save the sheet as CSV, which has no limit."
        )
