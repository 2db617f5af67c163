"""Reads Arrow's own file format, also called Feather."""

import pyarrow as pa

from downslope.sources.partition import OpenOptions, TableMetadata
from downslope.sources.spool import spooled_table
from downslope.sources.storage import FileRef, unpacked


def open_table(file: FileRef, options: OpenOptions) -> TableMetadata:
    """Copies the batches to a spool, from which they can be read in parts."""
    with unpacked(file, options.scratch).open() as stream:
        reader = pa.ipc.open_file(stream)
        tables = (pa.Table.from_batches([reader.get_batch(place)]) for place in range(reader.num_record_batches))
        return spooled_table(reader.schema, tables, file.label, options.scratch)
