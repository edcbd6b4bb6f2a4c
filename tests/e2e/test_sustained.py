"""direct and stonewall: real runs on the test's own folder, and folders whose truth is known."""
import json
import statistics
import tempfile
from pathlib import Path

import numpy as np
import plot_support
import pytest
from pytest import approx

from arrays import expected_arrays, stored_arrays
from driver_support import with_mounts
from harness import BENCH, Workspace, bench, read_csv
from injection import APIS, fault, warnings
from maps import write_box_map
from synthetic import GIB, MIB, case, rows_of, steady, write_run, write_table

LIMIT = 200000
RECORD_BYTES = 6 * 10 * 4
WALLED = {"shape": "6x10", "records": LIMIT, "stonewall": "20ms"}


def as_written(row, records):
    return {**row, "records": str(records)}


def assert_file_is_right(run, row):
    stored, expected = stored_arrays(row), expected_arrays(row, int(run.record["config"]["seed"]))
    assert stored.shape == expected.shape and stored.tobytes() == expected.tobytes()


@pytest.fixture(scope="module")
def direct(tmp_path_factory):
    odd = {"api": "posix", "direct": True, "ranks": 3, "kernel": ["write", "read"], "dtype": "int8"}
    run = Workspace(tmp_path_factory.mktemp("direct")).run([
        {**odd, "shape": "5x4999", "decomp": ["rows", "cols", "cyclic:1500", "root"], "records": 2},
        {**odd, "shape": "2x30", "variables": 3, "files": ["shared", "per-rank"], "label": "tiny"},
        {**odd, "shape": "9x5000", "halo": 1, "label": "halo"},
        {**odd, "shape": "9x5000", "decomp": "cols", "access": "aggregate"},
        {**odd, "shape": "3x9000001", "label": "longer than the copy"},
        {**odd, "shape": "48x4096", "label": "aligned"},
        {**odd, "shape": "48x4096", "api": APIS[:4]},
        {**odd, "shape": "48x4099", "api": "hdf5", "files": "per-rank"},
    ], "--keep", warmup=0)
    if all("file system" in row["reason"] for row in run.rows(api="posix")):
        pytest.skip("the tests' folder has no O_DIRECT")
    return run


def test_direct_posix_takes_any_shape_and_leaves_nothing_in_the_cache(direct):
    for row in direct.rows(api="posix"):
        assert (row["status"], row["verified"]) == ("ok", "yes"), row["reason"]
        assert "cached" not in warnings(row)
    for row in direct.rows(api="posix", kernel="write", files_used="shared"):
        assert row["file_bytes"] == row["bytes"]
        assert_file_is_right(direct, row)


def test_a_direct_pass_is_not_cut_back_to_the_length_of_the_one_before(direct, workspace):
    """Each pass gets further than the last, since only the first few calls are slow."""
    late = fault("sleep", "pwrite", amount=30000, until_call=3)
    run = workspace.run({"api": "posix", "direct": True, "ranks": 1, "shape": "1001", "env": late,
                         "records": 10000, "stonewall": "50ms", "reopen": True, "sync": False},
                        warmup=0, repetitions=3)
    assert run.row(status="ok")["verified"] == "yes"


def test_only_pages_that_ranks_share_cost_locks_and_further_bytes(direct):
    aligned = direct.row(label="aligned", kernel="write")
    assert (aligned["calls"], aligned["locks"]) == ("3", "0")
    assert aligned["call_bytes"] == aligned["bytes"]
    ragged = direct.row(shape="5x4999", decomp="cols", kernel="write")
    assert int(ragged["locks"]) == 2 * 5 * 3 and int(ragged["call_bytes"]) > int(ragged["bytes"])


def test_a_library_that_ignores_direct_is_skipped_with_the_reason(direct):
    for api in APIS[:4]:
        for row in direct.rows(api=api, files="auto"):
            assert row["status"] == "skipped"
            assert row["reason"].startswith(f"{api} did not open") and "O_DIRECT" in row["reason"]
    assert len(list((direct.folder / "logs").glob("launch-*"))) <= 2


def test_hdf5_uses_its_direct_driver_where_it_has_one(direct):
    has_driver = b"H5Pset_fapl_direct" in BENCH.read_bytes()
    for row in direct.rows(api="hdf5", files="per-rank"):
        assert row["status"] == ("ok" if has_driver else "skipped"), row["reason"]
        assert "cached" not in warnings(row)


@pytest.mark.stack_independent
def test_direct_is_skipped_where_files_are_memory(workspace):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        run = workspace.run({"api": "posix", "direct": [False, True], "shape": 8192, "ranks": 1},
                            targets={"shm": folder})
        assert not list(Path(folder).iterdir())
    assert "keeps its files in the page cache" in run.row(direct="true")["reason"]
    assert run.row(direct="false")["status"] == "ok"


@pytest.fixture(scope="module")
def walled(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("walled"))
    unequal = workspace.folder / "unequal.yaml"
    unequal.write_text("arrays: [{shape: 64, records: 1000}, {shape: 64, records: 2000}]")
    return workspace.run([
        {"workload": str(unequal), "api": "posix", "stonewall": "1ms", "compute": "1s"},
        {**WALLED, "api": APIS, "access": ["collective", "independent"]},
        {**WALLED, "api": "posix", "direct": True, "label": "direct"},
        {**WALLED, "api": "posix", "decomp": "root", "label": "root"},
        {**WALLED, "api": ["hdf5", "mpiio"], "filter": "zlib", "records": 20000, "label": "zlib"},
        {**WALLED, "api": "mpiio", "decomp": "cols", "access": "aggregate"},
        {**WALLED, "api": ["posix", "hdf5"], "kernel": "read", "records": 20, "compute": "5ms"},
        {"workload": "vpic", "api": ["posix", "pnetcdf"], "stonewall": "1ms", "compute": "2ms"},
        {**WALLED, "api": "posix", "records": 3, "stonewall": "1h", "label": "short"},
    ], "--keep", repetitions=2, warmup=0)


def samples_of(run, row):
    return [sample for sample in run.samples if sample["case"] == row["case"]]


def test_a_stonewalled_file_holds_the_records_that_were_counted(walled):
    rows = walled.rows(kernel="write", stonewall="0.02s", status="ok", filter="none")
    assert {row["api"] for row in rows} == set(APIS)
    for row in [*rows, walled.row(api="hdf5", label="zlib")]:
        records, rest = divmod(int(samples_of(walled, row)[-1]["bytes"]), RECORD_BYTES)
        assert 1 <= records < int(row["records"]) and rest == 0 and row["verified"] == "yes"
        assert_file_is_right(walled, as_written(row, records))
        assert all(float(sample["total_s"]) >= 0.02 for sample in samples_of(walled, row))
    assert walled.row(api="mpiio", label="zlib")["verified"] == "yes"


def test_a_workload_stops_at_a_whole_record_of_all_its_arrays(walled):
    for row in walled.rows(workload="vpic"):
        assert (row["verified"], int(row["bytes"])) == ("yes", 8 * 2 * MIB)


def test_pauses_count_towards_the_wall_of_a_read(walled):
    for row in walled.rows(kernel="read"):
        assert row["verified"] == "yes" and RECORD_BYTES <= int(row["bytes"]) <= 5 * RECORD_BYTES
    assert float(walled.row(kernel="read", api="posix")["ratio"]) == approx(1)


def test_records_that_never_start_cost_no_pause_and_no_room(walled):
    row = walled.row(workload="unequal")
    assert (row["bytes"], row["file_bytes"], row["compute_s"]) == ("512", "512", "0")


def test_records_that_run_out_before_the_wall_are_a_warning(walled):
    row = walled.row(label="short")
    assert int(row["bytes"]) == 3 * RECORD_BYTES and "ran out" in warnings(row)["stonewall"]
    assert "stonewall" not in warnings(walled.row(label="root"))


def assert_summary_follows_samples(run, row):
    samples = samples_of(run, row)
    assert int(row["bytes"]) == approx(statistics.mean(int(s["bytes"]) for s in samples), abs=0.5)
    paces = [statistics.median(float(s["total_s"]) / int(s["bytes"]) for s in samples
                               if s["round"] == number) for number in {s["round"] for s in samples}]
    assert float(row["mib_s"]) == approx(1 / statistics.geometric_mean(paces) / MIB)
    assert float(row["mib_s"]) == approx(int(row["bytes"]) / float(row["time_s"]) / MIB)
    stages = sum(float(row[f"{stage}_s"]) for stage in ("open", "transfer", "sync", "close"))
    assert stages == approx(float(row["mean_s"]))


def test_the_summary_and_the_series_follow_each_samples_own_bytes(walled):
    series = read_csv(walled.folder / "series.csv")
    for row in walled.rows(status="ok"):
        assert_summary_follows_samples(walled, row)
        line = np.array([(float(each["elapsed_s"]), int(each["moved_bytes"]))
                         for each in series if each["case"] == row["case"]])
        assert 2 <= len(line) <= 61 and (np.diff(line, axis=0) >= 0).all()
        assert line[-2, 1] == line[-1, 1] == int(samples_of(walled, row)[-1]["bytes"])
    assert "disagrees" not in bench("compare", walled.folder).stderr


@pytest.mark.stack_independent
@pytest.mark.in_memory
def test_a_slow_rank_finishes_the_furthest_record(workspace):
    run = workspace.run({**WALLED, "api": "posix", "records": 40, "stonewall": "900ms",
                         "env": fault("sleep", "pwrite", rank=1, amount=30000)}, warmup=0)
    # The slow rank cannot begin more than 31 records before the wall.
    assert int(run.row()["bytes"]) == 40 * RECORD_BYTES and float(run.row()["time_s"]) >= 40 * 0.03


@pytest.mark.stack_independent
def test_ranks_with_boxes_meet_the_wall_together(workspace):
    """Each box changes the view, which is collective even with independent access."""
    boxes = [[np.s_[:2], np.s_[2:3]], [np.s_[3:]]]
    path = write_box_map(workspace.folder / "map.txt", (4, 4), boxes)
    late = fault("sleep", "MPI_File_write_at", bytes=16, rank=0, amount=30000)
    run = workspace.run({"decomp": f"map:{path}", "access": "independent", "records": 1000,
                         "stonewall": "200ms", "sync": False, "env": late}, warmup=0)
    assert run.row(status="ok")["verified"] == "yes"


@pytest.mark.stack_independent
def test_a_resume_keeps_the_bytes_of_each_sample(workspace):
    run = workspace.run({**WALLED, "api": "posix"}, warmup=0, repetitions=2)
    before = run.samples
    bench("--resume", run.folder, "--set", "rounds=2")
    assert run.samples[:2] == before and len(run.samples) == 4
    assert_summary_follows_samples(run, run.row())
    assert "mixed" not in warnings(run.row())


@pytest.mark.stack_independent
def test_a_write_stops_before_the_target_is_full(workspace):
    run = workspace.run({**WALLED, "api": "posix", "shape": "256x256", "stonewall": "1h"}, warmup=0,
                        before=with_mounts(f"mount -t tmpfs -o size=8m none {workspace.target}"))
    assert 6 * MIB <= int(run.row()["bytes"]) <= 0.91 * 8 * MIB
    assert "room" in warnings(run.row())["stonewall"]


@pytest.mark.stack_independent
def test_the_room_for_small_records_allows_for_their_index(workspace):
    run = workspace.run({**WALLED, "api": "hdf5", "shape": "2x8", "ranks": 1, "stonewall": "1h"},
                        before=with_mounts(f"mount -t tmpfs -o size=2m none {workspace.target}"),
                        warmup=0)
    assert "room" in warnings(run.row(status="ok"))["stonewall"]


@pytest.mark.stack_independent
def test_the_dry_run_counts_only_what_the_wall_allows(workspace):
    config = workspace.config({**WALLED, "shape": "1024x256", "stonewall": "10s"}, warmup=0)
    said = " ".join(bench("--config", config, "--dry-run", "--rate", "100MiB/s").stdout.split())
    assert "up to 195 GiB" in said and "1000 MiB before verification" in said
    assert "about 4 min" in bench("--config", config, "--dry-run", "--rate", "1MiB/s",
                                  "--set", "kernel=read", "--set", "records=230").stdout


@pytest.mark.stack_independent
@pytest.mark.in_memory
def test_a_wrong_record_after_the_first_is_found(workspace):
    run = workspace.run({**WALLED, "api": "posix", "stonewall": "2s", "records": 100,
                         "compute": "100ms",
                         "env": fault("flip", "pwrite", rank=1, from_call=2)}, warmup=0, code=None)
    assert run.row()["status"] == "corrupt"


def walled_run(folder, *rates, **record):
    """Every sample takes 30 s. A case's rate is in MiB/s, and its samples are 1% apart."""
    cases = [case([[30.0]] * 6, stonewall="30s", records=LIMIT, io=io, bytes=30 * rate * MIB)
             for rate, io in zip(rates, ("ompio", "romio"))]
    write_run(folder, cases, **record)
    write_table(folder / "samples.csv", [
        {**sample, "bytes": round(cases[at // 6]["bytes"] * (1 + 0.01 * (-1)**at))}
        for at, sample in enumerate(read_csv(folder / "samples.csv"))])
    return folder


@pytest.mark.stack_independent
def test_compare_history_and_plan_go_by_rates_where_times_are_equal(tmp_path):
    folder = walled_run(tmp_path / "both", 100, 200)
    [pair] = rows_of("compare", folder, "--by", "io")
    assert (pair["verdict"], float(pair["speedup"])) == ("faster", approx(2, rel=1e-3))
    assert 1.9 < float(pair["speedup_lo"]) < 1.99
    [row] = rows_of("plan", folder, "--size", "6000MiB")
    assert (row["io"], float(row["time_s"])) == ("romio", approx(30, rel=0.01))
    nights = [walled_run(tmp_path / f"n{day}", rate, started_utc=f"2026-01-0{day}T02:00:00Z")
              for day, rate in enumerate((200, 201, 199, 200, 100), 1)]
    assert [row["change"] for row in rows_of("history", *nights)] == ["", "", "", "", "slower"]


@pytest.mark.stack_independent
@pytest.mark.parametrize("size, direct", [("8GiB", "false"), ("64GiB", "true")])
def test_plan_prefers_direct_figures_beyond_memory(tmp_path, size, direct):
    folder = write_run(tmp_path / "run", [
        case(steady(seconds), direct=kind, bytes=16 * GIB) for kind, seconds in
        (("false", 8), ("true", 16))], hosts={"n1": {"memory_bytes": 32 * GIB}})
    plan = json.loads(bench("plan", folder, "--size", size, "--json").stdout)
    assert f"direct={direct}" in plan["advice"][0]["text"]
    flagged = [row["direct"] for row in rows_of("plan", folder, "--size", size)
               if "buffered" in row["flags"]]
    assert flagged == (["false"] if direct == "true" else [])


@pytest.mark.stack_independent
def test_the_report_marks_where_the_rate_drops(tmp_path):
    def series(row):
        steps = [400 if row["direct"] == "false" and second < 10 else 100 for second in range(30)]
        return [{"round": 1, "elapsed_s": at + 1, "moved_bytes": int(moved) * MIB}
                for at, moved in enumerate(np.cumsum([*steps, 0]))]
    cases = plot_support.matrix(stonewall="30s", direct=["false", "true"])
    plot_support.write_run(tmp_path, cases, series=series)
    write_table(tmp_path / "samples.csv", [{**sample, "bytes": 4 * MIB}
                                           for sample in read_csv(tmp_path / "samples.csv")])
    bench("plot", tmp_path)
    figure = (tmp_path / "figures" / "rate.svg").read_text(encoding="utf-8")
    assert figure.count("slows after") == 1
    assert "slows after 3.91 GiB" in figure and "from 400 to 100 MiB/s" in figure
    assert not (tmp_path / "figures" / "iterations.svg").exists()
