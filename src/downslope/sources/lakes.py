"""Table formats that keep old files beside the live ones, so that only their log says which files count."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from urllib.parse import unquote

from downslope.errors import InputError

_DELTA_LOG = "_delta_log"
_HUDI_LOG = ".hoodie"
_LOGS = {
    "a Delta Lake": re.compile(rf"(^|/){_DELTA_LOG}/"),
    "a Hudi": re.compile(rf"(^|/){re.escape(_HUDI_LOG)}/"),
    "an Iceberg": re.compile(r"(^|/)metadata/snap-[^/]+\.avro$"),
}


def check_no_table_log(paths: Iterable[str], label: str) -> None:
    """Refuses files among which is the log of a table that cannot be read where it is."""
    for path in paths:
        for kind, log in _LOGS.items():
            if log.search(path):
                raise InputError(
                    f"{label} holds {kind} table, whose folder also keeps rows that were removed. Only a Delta Lake "
                    "table in a folder on this machine is read. Export the table as Parquet."
                )


def removed_files(paths: Collection[Path]) -> set[Path]:
    """Those of the local files that lie in a Delta table's folder, but are not part of its latest version."""
    check_no_table_log((path.as_posix() for path in paths if _DELTA_LOG not in path.parts), "The source")
    folders = {path.parent for path in paths}
    above = {parent for folder in folders for parent in (folder.resolve(), *folder.resolve().parents)}
    check_no_table_log((f"{_HUDI_LOG}/" for folder in above if (folder / _HUDI_LOG).is_dir()), "The source")
    removed = set()
    for root in sorted(folder for folder in above if (folder / _DELTA_LOG).is_dir()):
        live = _live_files(root)
        inside = [path for path in paths if root in path.resolve().parents]
        removed |= {path for path in inside if path.resolve() not in live}
    return removed


def _live_files(root: Path) -> set[Path]:
    try:
        import deltalake
    except ImportError:
        raise InputError(
            f"{root} is a Delta Lake table, whose folder also keeps rows that were removed. "
            "To read it, install its library: pip install deltalake (it is Downslope's extra `delta`)."
        ) from None
    try:
        table = deltalake.DeltaTable(root)
        metadata, uris = table.metadata(), table.file_uris()
        features = table.protocol().reader_features or ()
    except (deltalake.exceptions.DeltaError, OSError) as error:
        raise InputError(f"Cannot read the Delta table {root}: {str(error).partition(chr(10))[0][:120]}.") from None
    live = {Path(uri if Path(uri).exists() else unquote(uri)).resolve() for uri in uris}
    renames = metadata.configuration.get("delta.columnMapping.mode", "none") != "none"
    hides_keys = any(f"{key}=" not in unquote(str(path)) for key in metadata.partition_columns for path in live)
    marks_rows = "deletionVectors" in features and _has_deletion_vectors(table)
    if renames or hides_keys or marks_rows or not all(root in path.parents for path in live):
        raise InputError(
            f"The Delta table {root} uses deletion vectors, column mapping or files elsewhere, so its files alone "
            "do not give its rows. Export it as Parquet."
        )
    if lost := [path for path in live if not path.exists()]:
        raise InputError(f"The Delta table {root} lacks its file {lost[0].name}. Copy the table again.")
    return live


def _has_deletion_vectors(table: object) -> bool:
    """Older versions of the library cannot tell, and then the table may have some."""
    vectors = getattr(table, "deletion_vectors", None)
    return vectors is None or any(batch.num_rows for batch in vectors())
