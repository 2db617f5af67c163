"""Finds the files behind an address, and says why each of the others there is not read."""

import glob
import itertools
import json
import os
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from downslope.config.addresses import WEB_SCHEMES, is_url, scheme_of
from downslope.errors import InputError, suggestion
from downslope.sources.formats import FOREIGN_ENDINGS, TABLE_ENDINGS
from downslope.sources.lakes import check_no_table_log, removed_files
from downslope.sources.partition import Skipped
from downslope.sources.storage import FileRef, format_ending, inspected, local_file, unpacked

_WILDCARD = re.compile(r"[*?\[]")
_HIDDEN = re.compile(r"\.[^.]|~\$|__MACOSX$|__pycache__$")
_BOOKKEEPING = re.compile(
    r"_(temporary|delta_log|change_data|spark_metadata|symlink_format_manifest|SUCCESS|(common_)?metadata)$"
    r"|_(started|committed)_|.*\.crc$"
)
_NOTES = re.compile(r"(read.?me[\w -]*|licen[cs]e|copying|changelog|notice|citation)(\.(txt|md|rst))?", re.I)
_DESCRIPTION = re.compile(r"(datapackage|(.*[._-])?(metadata|manifest|schema))\.json", re.I)
_PACKAGE = "datapackage.json"
_DEEPEST_ARCHIVE = 3  # zip files inside one another


@dataclass
class Listing:
    """Everything at an address: each file is either to be read or skipped."""

    files: list[FileRef] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    gathered: bool = False  # whether the files were gathered from a folder, a pattern or an archive, and not named
    package: bool = False  # whether they are the resources of a data package, which need not be one table


def find_files(address: str, label: str, scratch: Path, reports: Path) -> Listing:
    """Every table at a revealed address, in name order. Copies go to `scratch`; the jobs in `reports` are skipped."""
    listing = Listing()
    if scheme_of(address) in WEB_SCHEMES:
        from downslope.sources.remote import download

        found = {"": download(address, label, scratch)}
    elif is_url(address):
        from downslope.sources.remote import list_remote

        found = list_remote(address, label)
        check_no_table_log(found, label)
    else:
        found = _on_disk(address, label, reports, listing)
    if "" in found:
        _add(found[""], listing, scratch)
    else:
        _gather(found, listing, scratch, any_ending=bool(_WILDCARD.search(address)) and not Path(address).is_dir())
    if not listing.files:
        endings = " ".join(TABLE_ENDINGS)
        raise InputError(f"{label} holds no table. Files are recognised by their endings: {endings}.")
    return listing


def _gather(found: Mapping[str, FileRef], listing: Listing, scratch: Path, any_ending: bool, depth: int = 0) -> None:
    """Sorts files, given by their paths below a folder, into those to read and those to skip."""
    listing.gathered = True
    resources = _package_resources(found)
    listing.package |= bool(resources)
    kept = []
    for relative, file in sorted(found.items(), key=lambda entry: entry[0].split("/")):
        if skipped := _skipped(PurePosixPath(relative), file, any_ending):
            listing.skipped.append(skipped)
        elif resources and relative not in resources:
            listing.skipped.append(Skipped(file.label, f"{_PACKAGE} does not list it", may_be_data=True))
        else:
            kept.append(file)
    for file in kept:
        if file.size or not any(other.size for other in kept):
            _add(file, listing, scratch, depth)
        else:
            listing.skipped.append(Skipped(file.label, "it is empty"))


def _skipped(relative: PurePosixPath, file: FileRef, any_ending: bool) -> Skipped | None:
    """Why a file is not read, if it is not."""
    if reason := next(filter(None, map(_never_data, relative.parts)), None):
        return Skipped(file.label, reason)
    if _NOTES.fullmatch(relative.name) or _DESCRIPTION.fullmatch(relative.name):
        return Skipped(file.label, "it describes the data")
    if any(folder.startswith("_") and "=" not in folder for folder in relative.parts[:-1]):
        return Skipped(file.label, "its folder's name starts with an underscore", may_be_data=True)
    ending = format_ending(relative.name)
    if any_ending or ending in (*TABLE_ENDINGS, ".zip"):
        return None
    if ending in FOREIGN_ENDINGS:
        return Skipped(file.label, "its format is not read", may_be_data=True)
    return Skipped(file.label, "its name does not end as a table's does", may_be_data=not ending[1:2].isalpha())


def _never_data(name: str) -> str | None:
    if _HIDDEN.match(name):
        return "it is hidden or temporary"
    return "it is the bookkeeping of the program that wrote the data" if _BOOKKEEPING.match(name) else None


def _add(file: FileRef, listing: Listing, scratch: Path, depth: int = 0) -> None:
    """Adds a file, or an archive's members."""
    file = inspected(file)
    if not file.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        listing.files.append(file)
        return
    archive = unpacked(file, scratch)
    with archive.open() as stream, zipfile.ZipFile(stream) as contents:
        entries = [entry for entry in contents.infolist() if not entry.is_dir()]
    members = {
        entry.filename: replace(
            archive, label=f"{file.label}/{entry.filename}", size=entry.file_size, member=entry.filename
        )
        for entry in entries
    }
    if "[Content_Types].xml" in members or {"mimetype", "content.xml"} <= members.keys():  # a workbook
        listing.files.append(file)
        return
    if not members:
        raise InputError(f"{file.label} is an empty archive.")
    if any(entry.flag_bits & 1 for entry in entries):
        raise InputError(f"{file.label} is locked with a password. Unpack it, and give the folder.")
    if depth >= _DEEPEST_ARCHIVE:
        raise InputError(f"{file.label} is an archive inside {depth} others. Unpack it, and give the folder.")
    check_no_table_log(members, file.label)
    any_ending = all(_skipped(PurePosixPath(name), member, False) for name, member in members.items())
    _gather(members, listing, scratch, any_ending, depth + 1)


def _package_resources(found: Mapping[str, FileRef]) -> set[str]:
    """The files that a data package's descriptor lists. Its other files are often copies in other formats."""
    descriptors = [name for name in found if PurePosixPath(name).name == _PACKAGE]
    if len(descriptors) != 1:
        return set()
    with found[descriptors[0]].open() as stream:
        text = stream.read()
    try:
        paths = [resource.get("path", []) for resource in json.loads(text)["resources"]]
        listed = [path for each in paths for path in ([each] if isinstance(each, str) else each)]
        names = [str(PurePosixPath(descriptors[0]).parent / path) for path in listed]
    except (ValueError, LookupError, TypeError, AttributeError):
        return set()
    return found.keys() & names


def _on_disk(address: str, label: str, reports: Path, listing: Listing) -> dict[str, FileRef]:
    """The files by their paths below the address's folder. A single file has the path ""."""
    path = Path(os.path.expanduser(address))  # noqa: PTH111 - it never raises
    jobs = {index.parent.resolve() for index in reports.glob("*/job.json")}
    if path.is_dir():
        base, paths = path, _walk(path, jobs, listing)
    elif path.is_file():
        return {"": local_file(path, label)}
    elif path.exists():
        raise InputError(f"{label} is not a regular file, and a source is read more than once. Save it first.")
    elif _WILDCARD.search(address):
        base = Path(*itertools.takewhile(lambda part: not _WILDCARD.search(part), path.parts))
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207 - the pattern may be absolute
        paths = [match for match in matches if not match.is_dir()]
    else:
        near = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(f"There is no file {label}.{suggestion(path.name, near)}")
    folders = {file.parent for file in paths}
    ours = {folder for folder in folders if not jobs.isdisjoint([folder.resolve(), *folder.resolve().parents])}
    removed = removed_files(paths)
    found = {}
    for file in paths:
        if file.parent in ours:
            listing.skipped.append(Skipped(str(file), "it is one of Downslope's reports"))
        elif file in removed:
            listing.skipped.append(Skipped(str(file), "the Delta table no longer holds it"))
        elif not file.is_file():
            reason = "it is a broken link, or not a regular file"
            listing.skipped.append(Skipped(str(file), reason, may_be_data=format_ending(file.name) in TABLE_ENDINGS))
        else:
            found[file.relative_to(base).as_posix()] = local_file(file, str(file))
    return found


def _walk(top: Path, jobs: set[Path], listing: Listing) -> list[Path]:
    """The files under a folder. A folder that is skipped is listed once, and not entered."""

    def unreadable(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.")

    paths, entered = [], {top.resolve()}
    for folder, children, names in os.walk(top, onerror=unreadable, followlinks=True):
        paths += [Path(folder, name) for name in names]
        for name in sorted(children):
            child = Path(folder, name)
            reason = _never_data(name)
            if child.resolve() in jobs:
                reason = "it holds Downslope's reports"
            elif child.is_symlink() and not entered.isdisjoint([child.resolve(), *child.resolve().parents]):
                reason = "it links to a folder that is read already"
            elif child.is_symlink() and child.resolve() in top.resolve().parents:
                reason = "it links to a folder above the source"
            if reason:
                listing.skipped.append(Skipped(f"{child}{os.sep}", reason))
                children.remove(name)
            elif child.is_symlink():
                entered.add(child.resolve())
    return paths
