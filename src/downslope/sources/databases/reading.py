"""Reads a table or a query once, into a spool, so that every pass of a run sees the same rows."""

import re
from pathlib import Path

from downslope.config.addresses import TableAddress
from downslope.errors import InputError
from downslope.sources.databases.connection import connected
from downslope.sources.partition import TableMetadata
from downslope.sources.spool import spooled_table

_COMMENT = r"--[^\n]*+|/\*.*?\*/"
_QUOTED = r"'[^']*+'|\"[^\"]*+\""


def open_database(address: TableAddress, label: str, query: str | None, scratch: Path) -> TableMetadata:
    """The rows of the address's table, or else of the query."""
    if address.table and query:
        raise InputError(f"{label} names a table, and --query selects rows too. Give only one of them.")
    with connected(address, label) as database:
        if query:
            tables = database.select(_one_query(query))
        elif table := database.find(address.table):
            tables = database.select_table(table)
        else:
            raise database.no_table(address.table)
        return spooled_table(next(tables).schema, tables, label, scratch)


def _one_query(query: str) -> str:
    """The query without the semicolon that ends it, so that it can stand inside another."""
    if not re.match(rf"(?:\s|{_COMMENT}|\()*+(select|with|values|table)\b", query, re.I | re.S):
        raise InputError("--query takes one SELECT statement, which only reads.")
    last_semicolon = rf";(?=(?:\s|;|{_COMMENT})*+\Z)"
    return re.sub(rf"({_QUOTED}|{_COMMENT})|{last_semicolon}", r"\1", query, flags=re.S)
