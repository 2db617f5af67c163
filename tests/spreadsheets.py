"""Recalculates a workbook in LibreOffice."""

import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest


def recalculated(*names):
    """The first sheet of each workbook, with the values that its formulas give."""
    if not (program := shutil.which("soffice")):
        (pytest.fail if os.environ.get("DOWNSLOPE_TEST_ALL") == "1" else pytest.skip)("LibreOffice is not installed")
    profile = f"-env:UserInstallation={Path('office').absolute().as_uri()}"
    command = [program, profile, "--headless", "--convert-to", "xlsx", "--outdir", "recalculated", *names]
    subprocess.run(command, check=True, capture_output=True, timeout=240)
    return [pd.read_excel(Path("recalculated", name), engine="openpyxl") for name in names]


def type_in(sheet, rows):
    """Puts a DataFrame's cells into an openpyxl sheet, from A2 on. Text stays text."""
    for row, cells in enumerate(rows.itertuples(index=False), 2):
        for column, value in enumerate(cells, 1):
            cell = sheet.cell(row, column)
            cell.value = None if pd.isna(value) else value
            if isinstance(value, str):
                cell.data_type = "s"
