import gzip
import json
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from downslope import InputError

TEXT = "km,price\n1,2\n3,5\n"
READ = ["a.csv", "license-fees.csv", "License/2024.csv", "license.csv", "readme-scores.csv", "_2024.csv", "~a.csv"]
SKIPPED = ["README.txt", "LICENSE", "_SUCCESS", ".a.csv", "~$a.xlsx", "a.csv.crc", "dataset-metadata.json"]


def put(name, content=TEXT):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content)


@given(
    st.sets(st.sampled_from(READ), min_size=1), st.sets(st.sampled_from([*SKIPPED, "plot.png", "b.sav"])), st.booleans()
)
def test_every_file_is_read_or_listed(opened, tmp_path_factory, tables, others, zipped):
    folder = tmp_path_factory.mktemp("sales")
    source = folder.with_suffix(".zip") if zipped else folder
    with zipfile.ZipFile(folder.with_suffix(".zip"), "w") as archive:
        for name in tables | others:
            put(folder / name)
            archive.writestr(name, TEXT)
    found = opened(source)
    assert {file.label for file in found.files} == {f"{source}/{name}" for name in tables}
    assert {skipped.label for skipped in found.skipped} == {f"{source}/{name}" for name in others}
    assert found.passed_over == ((f"{source}/b.sav",) if "b.sav" in others else ())


@pytest.mark.parametrize("source", ["t", "t/**/*.csv", "t/**"])
def test_work_in_progress_and_our_own_output_are_skipped(opened, source):
    put("t/a.csv")
    put("t/_temporary/0/part.csv")
    put("t/empty.csv", "")
    put("t/priced.csv", "km,price,prediction,lower,upper,notes\n1,2,2,1,3,\n")
    found = opened(source)
    assert [file.label for file in found.files] == ["t/a.csv"] and len(found.skipped) == 3
    assert opened("t/priced.csv").files and opened("t/_temporary/0/*.csv").files


@pytest.mark.parametrize("key", ["Fuel%20Type", "Fuel Type", "fuel-type", "année"])
def test_partition_keys(read, key):
    put(f"t/{key}=A%2FB/part.csv")
    put(f"t/{key}=__HIVE_DEFAULT_PARTITION__/part.csv")
    assert read("t")[key.replace("%20", " ")] == ["A/B", "A/B", "", ""]


def test_linked_folders_are_read_once(opened):
    put("t/a.csv")
    put("elsewhere/b.csv")
    for name, target in (("linked", "../elsewhere"), ("loop", "."), ("up", ".."), ("broken.csv", "nowhere")):
        Path("t", name).symlink_to(target)
    found = opened("t")
    assert [file.label for file in found.files] == ["t/a.csv", "t/linked/b.csv"]
    assert found.passed_over == ("t/broken.csv",)


@pytest.mark.parametrize("source", ["lake/t", "lake", "lake/t/*/*.parquet"])
def test_a_delta_table_is_read_without_its_removed_files(read, source, monkeypatch):
    deltalake = pytest.importorskip("deltalake")
    for price in (1, 2):
        frame = pd.DataFrame({"town": ["New York", "a%b"], "price": price})
        deltalake.write_deltalake("lake/t", frame, mode="overwrite", partition_by="town")
    assert read(source) == {"price": [2, 2], "town": ["New York", "a%b"]}
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(InputError, match="pip install deltalake"):
        read(source)


@pytest.mark.parametrize(("log", "kind"), [("metadata/snap-1.avro", "Iceberg"), (".hoodie/hoodie.properties", "Hudi")])
def test_other_tables_with_a_log_are_refused(read, log, kind):
    put("t/data/a.csv")
    put(f"t/{log}")
    with pytest.raises(InputError, match=kind):
        read("t")


def test_a_data_package_gives_the_resource_with_the_columns(read):
    with zipfile.ZipFile("package.zip", "w") as archive:
        resources = [{"path": "data/cars.csv"}, {"path": ["data/towns.csv"]}]
        archive.writestr("p/datapackage.json", json.dumps({"resources": resources}, indent=1))
        archive.writestr("p/data/cars.csv", TEXT)
        archive.writestr("p/archive/cars.csv", TEXT)
        archive.writestr("p/data/towns.csv", "town,size\nHull,1\n")
    assert read("package.zip")["price"] == ["2", "5"]


def test_packing_is_told_by_the_bytes(read):
    frame = pd.DataFrame({"km": [1, 3], "price": [2, 5]})
    frame.to_parquet("inside.parquet.gz", compression="gzip")
    frame.to_feather("a.feather")
    Path("outside.parquet.gz").write_bytes(gzip.compress(frame.to_parquet()))
    Path("packed.csv").write_bytes(gzip.compress(TEXT.encode()))
    put("unpacked.csv.gz")
    with zipfile.ZipFile("inner.zip", "w") as inner:
        inner.writestr("no ending", TEXT)
    with zipfile.ZipFile("outer.bin", "w") as outer:
        outer.write("inner.zip")
    for path in Path().glob("*.*"):
        assert list(map(int, read(path)["price"])) == [2, 5], path
