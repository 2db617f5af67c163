"""Sources larger than the sample: many partitions, late surprises, the cache and Dask."""

import gzip
import os
import socket
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tables import assert_fits, cars, codes, plain, read_rows, with_fuel, write

import downslope
from downslope import InputError

pytestmark = pytest.mark.usefixtures("small_blocks")
CARS = cars(12_000)


def test_many_partitions_give_the_fit_and_the_folds_of_one(monkeypatch):
    frame = with_fuel(CARS).assign(age=CARS.age.where(CARS.index % 11 > 0), colour=["red", "blue", "grey"] * 4000)
    frame.to_parquet("cars.parquet", row_group_size=1000)
    name = write(frame)
    Path("cars.csv.gz").write_bytes(gzip.compress(Path(name).read_bytes()))
    split = [plain(source) for source in (name, "cars.parquet", "cars.csv.gz", frame)]
    monkeypatch.undo()
    whole = plain(frame)
    for model in split:
        assert model.theta == pytest.approx(whole.theta, rel=1e-9)
        assert model.validation["rmse"] == pytest.approx(whole.validation["rmse"], rel=1e-9)
        assert model.validation["mae"] == pytest.approx(whole.validation["mae"], rel=0.1)


LATE = {
    "level": ("fuel", ["Hydrogen"] * 5),
    "decimal": ("age", [2.5, 3.25]),
    "decimal comma": ("age", ["2,5", "3,25"]),
    "dirty cell": ("km", ["45,000 kms", "12k"]),
    "second unit": ("km", ["1000 miles"] * 3),
    "gap": ("km", ["", "n/a"]),
    "code": ("age", [-999] * 3),
    "coded target": ("price", [-9999] * 3),
    "no longer constant": ("same", [1, 2, 3]),
    "no longer empty": ("empty", ["a", "a", "a", "b", "b", "b"]),
    "accent": ("fuel", ["Électrique à pile"] * 4),
    "line break": ("fuel", ["two\nlines " * 400] * 30),
}


@pytest.mark.parametrize("surprise", LATE)
def test_what_is_seen_late_counts_as_if_it_had_come_first(surprise, monkeypatch):
    column, cells = LATE[surprise]
    frame = with_fuel(CARS).assign(same=0, empty="").astype(object)
    frame.loc[11_700 : 11_699 + len(cells), column] = cells
    late = plain(write(frame, encoding="cp1252"))
    monkeypatch.setattr("downslope.sources.source.SAMPLE_ROWS", 50_000)
    monkeypatch.setattr("downslope.sources.delimited.BLOCK_BYTES", 2**22)
    first = plain(frame[::-1].astype(str))
    assert late.theta == pytest.approx(first.theta, rel=1e-8)
    assert late.plan.target.rows == first.plan.target.rows


def test_the_order_of_day_and_month_may_be_proven_late():
    days = pd.to_datetime(["2020-03-04", "2020-05-01", "2021-01-02"] * 4000).to_series(index=CARS.index)
    days[11_700] = pd.Timestamp("2020-06-25")
    assert plain(write(CARS.assign(sold=days.dt.strftime("%m/%d/%Y")))).theta == pytest.approx(
        plain(CARS.assign(sold=days)).theta
    )


def test_lines_are_counted_across_partitions(run):
    rows = [list(row) for row in CARS.itertuples(index=False)]
    rows[5000:5000] = [[], [1, 2, ""]]
    rows[9000:9000] = [[1, 2, 3, 4]]
    rows[11_000][2] = 9e7
    said = run(write([*rows, ["", "", 9e7 + sum(row[2] for row in rows if len(row) == 3 and row[2] not in ("", 9e7))]]))
    assert [int(row["line"]) for row in read_rows(said.folder / "dropped_rows.csv")] == [5003, 9002, 12005]
    assert "random sample" in said.report


def test_duplicates_are_estimated_and_can_be_dropped_exactly():
    frame = CARS.drop_duplicates()
    doubled = write(pd.concat([frame, frame[:4000]]))
    message = next(f["message"] for f in plain(doubled).findings if f["code"] == "duplicates")
    assert int(message.split()[1].replace(",", "")) == pytest.approx(4000, rel=0.2)
    assert_fits(doubled, frame, drop_duplicates=True)


def test_a_wild_target_is_reported_wherever_it_falls():
    for place in (100, 5000, 11_000):
        assert "outliers" in codes(plain(CARS.assign(price=CARS.price.where(CARS.index != place, 5e8))))


def test_a_sorted_stream_gets_the_form_of_all_its_rows():
    x = np.sort(np.random.default_rng(0).uniform(0, 8, 12_000))
    frame = pd.DataFrame({"x": x, "price": np.exp(x + np.random.default_rng(1).normal(0, 0.1, 12_000))})
    frame.to_csv("cars.csv.gz", index=False)
    assert downslope.fit("cars.csv.gz", "price").target_transform == "log"


def test_a_late_zero_rules_out_a_logarithm():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": (x := random.uniform(0, 5, 12_000)), "price": np.exp(x + random.normal(0, 0.1, 12_000))})
    assert downslope.fit(write(frame), "price").target_transform == "log"
    frame.loc[11_700, "price"] = 0
    assert downslope.fit(write(frame), "price").target_transform is None


def test_a_source_that_changes_while_it_is_read_publishes_nothing(run, monkeypatch):
    from downslope.scanning import passes

    scan_piece, name = passes.scan_piece, write(CARS)

    def appending(*arguments):
        with Path(name).open("a") as file:
            file.write("1000,1,400000\n")
        return scan_piece(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(passes, "scan_piece", appending)
        assert "changed while it was being read" in run(name, status=2).err
    assert not list(Path("reports").glob("*/*/report.md"))
    assert run(name).result["rows"]["used"] > 12_000


class TestCache:
    @pytest.fixture
    def again(self, run):
        """Runs on the folder, checks θ against a fresh fit, and says how many files were read."""
        for part in range(4):
            frame = with_fuel(cars(3000, part), part)
            write(frame.assign(age=frame.age.where(frame.index % 50 > 0)), f"parts/{part}.csv")

        def call(*options, **settings):
            result = run("parts", "--form", "plain", *options).result
            right = plain("parts", **settings)
            assert result["theta"] == pytest.approx(right.theta, rel=1e-9)
            assert result["validation"]["rmse"] == pytest.approx(right.validation["rmse"], rel=1e-9)
            return result["files"]["read"]

        assert call() == 4
        return call

    def test_only_new_and_changed_files_are_read(self, again):
        assert again() == 0
        write(with_fuel(cars(3000, 9)), "parts/0b.csv")
        assert again() == 1
        Path("parts/1.csv").unlink()
        assert again() == 0
        assert again("--no-cache") == 4

    def test_a_change_that_keeps_the_size_and_the_mtime_is_seen(self, again):
        path = Path("parts/2.csv")
        before = path.stat()
        path.write_bytes(path.read_bytes().replace(b"Diesel", b"Hybrid"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert again() == 1

    def test_a_new_level_or_setting_or_version_reads_everything(self, again, monkeypatch):
        write(cars(3000, 9).assign(fuel="Steam"), "parts/9.csv")
        assert again() == 5
        assert again("--exclude", "age", exclude=["age"]) == 5
        monkeypatch.setattr("downslope.scanning.cache.VERSION", "9")
        assert again("--exclude", "age", exclude=["age"]) == 5

    def test_a_corrupt_swapped_or_deleted_entry_is_not_believed(self, again):
        first, second, third, fourth = sorted(Path(".cache").iterdir(), key=lambda path: path.stat().st_mtime)[-4:]
        data = bytearray(first.read_bytes())
        data[len(data) // 2] ^= 1
        first.write_bytes(data)
        second.write_bytes(fourth.read_bytes())
        third.unlink()
        assert again() == 3

    def test_it_is_private_and_bounded(self, again, monkeypatch):
        assert not any(
            stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [Path(".cache"), *Path(".cache").iterdir()]
        )
        monkeypatch.setattr("downslope.scanning.cache.MOST_BYTES", 70_000)
        again()
        assert 0 < sum(path.stat().st_size for path in Path(".cache").iterdir()) <= 70_000

    def test_the_default_form_uses_it_too(self, again, run):
        run("parts")
        write(with_fuel(cars(3000, 9)), "parts/9.csv")
        result = run("parts").result
        assert result["files"] == {"read": 1, "cached": 4, "passes": 1}
        assert "drift" not in codes(result)


class TestDask:
    @pytest.fixture
    def cluster(self):
        from distributed import LocalCluster

        with LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
        ) as local:
            yield local

    def test_workers_give_the_threads_answer_even_if_one_is_killed(self, cluster, monkeypatch):
        import psutil

        from downslope.cleaning.counts import RowCounts

        name = write(with_fuel(CARS))
        right = plain(name)
        assert plain(name, dask=cluster.scheduler_address).theta == pytest.approx(right.theta, rel=1e-12)
        victims, extend = [psutil.Process(next(iter(cluster.workers.values())).pid)], RowCounts.extend

        def killing(tally, later):
            if later.folds and victims:
                victims.pop().kill()
            extend(tally, later)

        monkeypatch.setattr(RowCounts, "extend", killing)
        assert plain(name, dask=cluster.scheduler_address).theta == pytest.approx(right.theta, rel=1e-12)
        assert not victims

    def test_a_file_that_workers_cannot_see(self, cluster):
        import fsspec

        fsspec.filesystem("memory").pipe("/only/here.csv", CARS.to_csv(index=False).encode())
        with pytest.raises(InputError, match=r"On a Dask worker.*here\.csv.*same path"):
            plain("memory://only/here.csv", dask=cluster.scheduler_address)

    def test_a_scheduler_that_is_not_there(self, monkeypatch):
        monkeypatch.setattr("downslope.scanning.workers._CONNECT_SECONDS", 0.5)
        with socket.socket() as held:
            held.bind(("127.0.0.1", 0))
            with pytest.raises(InputError, match="No Dask scheduler"):
                plain(write(CARS), dask=f"tcp://127.0.0.1:{held.getsockname()[1]}")

    def test_local_starts_its_own_cluster(self):
        assert_fits(write(CARS), CARS, dask="local")
