"""Sources are tested by the cells that they give, without a fit."""

import pytest
from postgres import postgres, postgres_server  # noqa: F401

from downslope.config.settings import Settings
from downslope.sources.partition import Request
from downslope.sources.source import open_source


@pytest.fixture
def opened(tmp_path_factory):
    def call(data, hints=("price",), blank_rows=False, **settings):
        scratch = tmp_path_factory.mktemp("scratch")
        return open_source(data, Settings(**settings), scratch, hints, blank_rows=blank_rows)

    return call


@pytest.fixture
def read(opened):
    """The source's columns, as lists."""

    def call(data, **options):
        source = opened(data, **options).unsplit()
        tables = [batch.table for partition in source.partitions for batch in partition.batches(Request())]
        return {name: [cell for table in tables for cell in table[name].to_pylist()] for name in source.names}

    return call
