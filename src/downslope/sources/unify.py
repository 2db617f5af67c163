"""Makes the files of one source agree on their columns and their units."""

from collections.abc import Sequence
from pathlib import PurePath
from urllib.parse import unquote

from downslope.cleaning.values.units import unit_key
from downslope.errors import InputError
from downslope.sources.names import check_width, is_unnamed, name_key
from downslope.sources.partition import File

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def partition_keys(file: str, source: str) -> dict[str, str]:
    """The columns that a partitioned folder keeps in the path of a file, below the source's own address."""
    if "=" not in file:
        return {}
    folders = [part for part in PurePath(file).parent.parts if part not in PurePath(source).parts]
    pairs = (folder.partition("=") for folder in folders)
    return {
        unquote(key).strip(): unquote(value).replace(_NO_VALUE, "")
        for key, sign, value in pairs
        if key.strip() and sign
    }


def unify_schemas(files: Sequence[File]) -> tuple[str, ...]:
    """Every column of any file, matched by name and spelled as in the first file that has it."""
    names: dict[str, str] = {}
    for file in files:
        own = {name_key(name): name for name in file.metadata.names}
        if names and not _belongs(file, files[0], own.keys() & names.keys()):
            raise InputError(
                f"{file.label} shares no columns with {files[0].label}. "
                "Move it away, or name the files with a pattern such as 'sales-*.csv'."
            )
        for name in (*own.values(), *file.constants):
            names.setdefault(name_key(name), name)
    check_width(len(names), files[0].label + ", with the other files,")
    return tuple(names.values())


def _belongs(file: File, first: File, shared: set[str]) -> bool:
    """With a header, a file must share a real name. Without one, it must have the first file's number of columns."""
    if file.metadata.headed:
        return not all(map(is_unnamed, shared))
    return bool(shared) and len(file.metadata.names) == len(first.metadata.names)


def unify_units(files: Sequence[File]) -> dict[str, str]:
    """The units that the files state under their headers, by the key of each column's name."""
    units: dict[str, str] = {}
    stated_in: dict[str, str] = {}
    for file in files:
        for name, unit in file.metadata.units.items():
            first = units.setdefault(name_key(name), unit_key(unit))
            other = stated_in.setdefault(name_key(name), file.label)
            if first != unit_key(unit):
                raise InputError(f'"{name}" is in {unit} in {file.label}, but in {first} in {other}. Convert one.')
    return units
