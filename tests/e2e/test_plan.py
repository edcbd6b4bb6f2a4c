"""bench plan, on folders whose truth is known."""
import re

import json

import pytest
from pytest import approx

from harness import bench
from synthetic import GIB, MIB, case, closing, rows_of, steady, write_run

pytestmark = pytest.mark.stack_independent

RECORD = {
    "allocation": {"max_ranks": 8, "max_nodes": 2},
    "hosts": {"n1": {"memory_bytes": 64 * GIB}, "n2": {"memory_bytes": 32 * GIB}},
    "file_systems": {"tmp": {"type": "ext4", "free_bytes": 100 * GIB},
                     "shm": {"type": "tmpfs", "free_bytes": 48 * GIB},
                     "lustre": {"type": "lustre", "free_bytes": 9000 * GIB}},
}


def sweep(gib_s=1, fixed_s=0.0, ratio=1, sizes=(16, 64, 256), rounds=6, **columns):
    columns.setdefault("fs_type", RECORD["file_systems"][columns.get("target", "tmp")]["type"])
    return [case(steady(fixed_s + mib / 1024 / gib_s, rounds), shape=f"{mib}x262144",
                 bytes=mib * MIB, file_bytes=int(mib * MIB / ratio), **columns)
            for mib in sizes]


@pytest.fixture
def run_of(tmp_path):
    return lambda cases, **record: write_run(tmp_path / "run", cases, **{**RECORD, **record})


def plan(folder, size, *flags):
    [row] = rows_of("plan", folder, "--size", size, *flags)
    return row


def advice(folder, size, *flags):
    [found] = json.loads(bench("plan", folder, "--size", size, *flags, "--json").stdout)["advice"]
    return found


def bounds(row):
    return float(row["time_s_lo"]), float(row["time_s_hi"])


def test_the_model_recovers_a_fixed_cost_and_a_bandwidth(run_of):
    folder = run_of(sweep(fixed_s=0.05))
    widths = []
    for gib, basis in (1 / 16, "measured"), (1 / 8, "interpolated"), (1, "extrapolated"), (
            2048, "extrapolated"):
        row = plan(folder, f"{gib}GiB", "--every", "30m")
        low, high = bounds(row)
        assert (float(row["time_s"]), row["basis"]) == (approx(0.05 + gib), basis)
        assert low < 0.05 + gib < high and float(row["model_error"]) < 1e-6
        assert float(row["interval_share"]) == approx((0.05 + gib) / 1800)
        assert ("beyond sizes" in row["flags"]) == (basis == "extrapolated")
        widths.append(high / low)
    assert widths[0] < 1.05 and widths[1] < widths[2] < 2 < widths[3]
    shown = bench("plan", folder, "--size", "2TiB").stdout
    assert "34 min" not in shown and re.search(r"\d+ min .*to \d+ min", shown), shown


def test_a_cliff_shows_as_model_error_and_sets_the_pace(run_of):
    row = plan(run_of(sweep(sizes=(16, 64)) + sweep(gib_s=0.25, sizes=[256])), "1GiB")
    assert float(row["time_s"]) == approx(4) and float(row["model_error"]) > 0.3


def test_stalls_count(run_of):
    row = plan(run_of([case([[1, 1, 1]] * 3 + [[1, 1, 13]])]), "64MiB")
    assert (float(row["time_s"]), float(row["worst_s"]), row["model_error"]) == (2, 13, "")


def test_too_few_rounds_give_no_interval(run_of):
    row = plan(run_of(sweep(rounds=2)), "64MiB")
    assert row["time_s_lo"] == "" and "few rounds" in row["flags"]


def test_the_best_tunables_work_and_are_verified(run_of):
    crash = case([], io="ompio", steps=1, shape="100000x30000", status="crash", reason="SIGSEGV")
    folder = run_of(sweep(9, io="ompio", steps=1) + [crash] +
                    sweep(8, io="ompio", steps=2, verified="no") +
                    sweep(1, io="romio", steps=1) + sweep(2, io="romio", steps=2))
    row = plan(folder, "20GiB")
    assert (row["io"], row["steps"], float(row["time_s"])) == ("romio", "2", approx(10))
    shown = bench("plan", folder, "--size", "20GiB").stdout
    assert "Write to tmp with steps=2 io=romio" in shown and "crash: SIGSEGV" in shown


def test_compression_is_chosen_when_nothing_else_fits(run_of):
    folder = run_of(sweep(2, filter="none") + sweep(1, ratio=4, filter="lzf"))
    for copies, chosen, gib, fits in (1, "none", 80, "yes"), (3, "lzf", 40, "yes"):
        row = plan(folder, "40GiB", "--copies", copies)
        assert (row["filter"], int(row["space_bytes"]), row["fits"]) == (chosen, gib * GIB, fits)
    row = plan(folder, "40GiB", "--capacity", "tmp=10GiB")
    assert (row["filter"], row["fits"]) == ("lzf", "no")
    text = advice(folder, "1TiB")["text"]
    assert "no target has room" in text and "512 GiB needed" in text
    assert "compress, or" not in text


@pytest.mark.parametrize("columns", [{"pattern": "ramp"}, {"pattern": "zeros"},
                                     {"pattern": "row-ramp"}, {"pattern": "constant:1000"},
                                     {"pattern": "uniform:1:1", "verified": "weak"},
                                     {"pattern": "sample:fill.nc:v", "verified": "weak"},
                                     {"warnings": "noisy: 30%; repeated data: tiled 8 times"}])
def test_an_inflated_ratio_is_not_used(run_of, columns):
    row = plan(run_of(sweep(ratio=32, filter="lzf", **columns)), "1GiB")
    assert int(row["space_bytes"]) == 2 * GIB and "ratio unused" in row["flags"]


@pytest.mark.parametrize("flag, columns", [
    ("window", {"ratio": 50, "filter": "lzf", "warnings": "window: 1% of the sample"}),
    ("padding", {"ratio": 0.25, "alignment": MIB})])
def test_a_ratio_that_may_not_carry_over_is_flagged(run_of, flag, columns):
    folder = run_of(sweep(**columns))
    assert flag in plan(folder, "1GiB")["flags"]
    assert "space is uncertain" in advice(folder, "1GiB")["text"]


@pytest.mark.parametrize("pattern, synthetic", [("smooth", True), ("uniform:0:1", True),
                                                ("sample:real.nc:v", False), ("", False)])
def test_a_synthetic_ratio_is_flagged(run_of, pattern, synthetic):
    """The pattern is empty where each array has its own, as in an imported workload."""
    folder = run_of(sweep(ratio=2.9, filter="zstd:1", pattern=pattern))
    assert ("synthetic ratio" in plan(folder, "60GiB")["flags"]) == synthetic
    doubt = "uncompressed, the files take 120 GiB and do not fit"
    assert (doubt in advice(folder, "60GiB")["text"]) == synthetic


def test_useless_bounds_give_no_recommendation(run_of):
    folder = run_of(sweep(target="lustre"))
    question = ("2TiB", "--ranks", 512)
    found = advice(folder, *question)
    assert (found["verdict"], found["target"]) == ("cannot tell", None)
    assert "cannot tell" in found["text"] and "Write to" not in found["text"]
    assert "512 GiB and --set ranks=512 --set nodes=128" in found["text"]
    assert advice(folder, *question, "--every", "30m")["verdict"] == "cannot tell"
    assert advice(folder, *question, "--every", "7d")["target"] == "lustre"
    assert advice(folder, "1GiB")["target"] == "lustre"


def test_the_advice_names_targets_that_are_too_small_or_as_fast(run_of):
    shared = {"type": "lustre", "free_bytes": 9000 * GIB}
    folder = run_of(sweep(9, target="shm") + sweep(1.1) + sweep(1, target="lustre"),
                    file_systems={**RECORD["file_systems"], "tmp": shared})
    found = advice(folder, "20GiB")
    assert (found["target"], found["no_room"]) == ("tmp", ["shm"])
    assert re.search("shm has no room.* 32.0 GiB.* 40.0 GiB", found["text"])
    assert "lustre may be as fast" in found["text"]
    assert "as fast" not in advice(folder, "256MiB")["text"]


@pytest.mark.parametrize("target, limits, least", [
    ("lustre", ["--ceiling", "lustre=4GiB/s"], 64),
    ("lustre", ["--link", "1 GiB/s"], 16),
    ("lustre", ["--ceiling", "lustre=64GiB/s", "--link", "8Gbit/s"], 16 * GIB / 1e9),
    ("tmp", ["--ceiling", "tmp=1GiB/s", "--link", "1MiB/s"], 16)])
def test_ceilings_bound_the_stored_bytes(run_of, target, limits, least):
    folder = run_of(sweep(ratio=2, filter="lzf", target=target))
    free, held = (plan(folder, "512GiB", "--ranks", 64, *more) for more in ([], limits))
    assert bounds(free)[0] < bounds(held)[0] == approx(least) == float(held["ceiling_s"])
    assert bounds(held)[1] == bounds(free)[1]
    assert "ceiling" in held["flags"] and "above ceiling" not in held["flags"]


def test_a_run_that_beat_the_ceiling_is_not_carried_on(run_of):
    folder = run_of(sweep(8, target="lustre"))
    beyond, measured = (plan(folder, size, "--ceiling", "lustre=1GiB/s")
                        for size in ("4GiB", "256MiB"))
    assert float(beyond["time_s"]) == approx(4) and bounds(beyond)[1] > 4
    assert float(measured["time_s"]) == approx(1 / 32)
    assert "above ceiling" in beyond["flags"] and "above ceiling" in measured["flags"]


def test_one_stall_at_the_largest_size_is_not_multiplied(run_of):
    cases = sweep(sizes=(16, 32, 64, 128, 256))
    cases[-1]["launches"][0][0] += 1.5
    assert float(plan(run_of(cases), "1GiB")["time_s"]) == approx(1, abs=0.27)


def test_each_source_gets_a_time_and_no_space(run_of):
    folder = run_of([case(steady(seconds), kernel="read", source=source, target="", io=io,
                          file_bytes="", fs_type="ext4")
                     for source in ("a.nc:v", "b.nc:v")
                     for io, seconds in (("ompio", 2), ("romio", 1))])
    rows = rows_of("plan", folder, "--size", "128MiB", "--ceiling", "source=128MiB/s")
    assert [row["source"] for row in rows] == ["a.nc:v", "b.nc:v"]
    assert [(row["io"], float(row["time_s"]), row["space_bytes"], row["ceiling_s"])
            for row in rows] == [("romio", approx(2), "", "1")] * 2
    shown = " ".join(closing("plan", folder, "--size", "64MiB").split())
    assert len(re.findall(r"io=romio\. One read[^:]*? takes 1.00 s", shown)) == 2


def test_json_has_the_rows_of_the_csv_and_the_printed_advice(run_of):
    call = ("plan", run_of(sweep() + sweep(target="lustre")), "--size", "1GiB")
    given = json.loads(bench(*call, "--json").stdout)
    assert (given["format"], given["size_bytes"], given["every_s"]) == (1, GIB, None)
    assert [{key: "" if value is None else str(value) for key, value in row.items()}
            for row in given["rows"]] == rows_of(*call)
    assert given["advice"][0]["text"].split() == closing(*call).split()


def test_the_text_fits_a_log(run_of):
    folder = run_of([each for io in ("ompio", "romio") for target in ("shm", "lustre")
                     for each in sweep(ratio=2, filter="zstd:1", io=io, target=target)])
    shown = bench("plan", folder, "--size", "2TiB", "--ranks", 512, "--every", "30m").stdout
    assert max(map(len, shown.splitlines())) <= 120 and "beyond nodes" in shown
    narrow = bench("plan", folder, "--size", "2TiB", "--ranks", 512, env={"COLUMNS": "60"}).stdout
    assert max(map(len, narrow.splitlines())) <= 60 and "fits" in narrow.splitlines()[0]


def test_each_workload_gets_advice_and_its_own_filters_count(run_of):
    folder = run_of([case(steady(scale), workload=name, scale=scale, shape="", dtype=dtype,
                          bytes=scale * 64 * MIB, file_bytes=scale * stored * MIB, filter_used=used)
                     for name, dtype, stored, used in (("flash", "float64", 64, ""),
                                                       ("wrf", "float32", 32, "zlib:1"))
                     for scale in (1, 4)])
    given = json.loads(bench("plan", folder, "--size", "128MiB", "--json").stdout)
    assert [(row["time_s"], row["ratio"], row["flags"]) for row in given["rows"]] == [
        (2, 1, "no drain"), (2, 2, "synthetic ratio, no drain")]
    assert ["With workload=wrf, write" in each["text"] for each in given["advice"]] == [False, True]


@pytest.mark.parametrize("columns, flagged", [
    ({}, False), ({"sync": "FALSE"}, True), ({"target": "shm"}, True),
    ({"kernel": "read", "warnings": "cached: 100% of the file"}, True)])
def test_the_page_cache_is_flagged(run_of, columns, flagged):
    assert ("page cache" in plan(run_of(sweep(**columns)), "1GiB")["flags"]) == flagged


def test_tmpfs_is_held_to_the_smallest_memory(run_of):
    folder = run_of(sweep(target="shm"))
    assert plan(folder, "16GiB")["fits"] == "yes"
    row = plan(folder, "16GiB", "--reserve-memory", "1GiB")
    assert (int(row["capacity_bytes"]), row["fits"]) == (31 * GIB, "no")


def test_local_storage_divides_among_nodes_and_drains_its_stored_bytes(run_of):
    placed = {"ranks": 8, "nodes_used": 2}
    folder = run_of(sweep(4, ratio=2, filter="lzf", **placed) +
                    sweep(1, target="lustre", filter="none", **placed))
    local, shared = rows_of("plan", folder, "--size", "400GiB", "--ranks", 32)
    assert (local["nodes"], int(local["node_space_bytes"]), local["fits"]) == ("8", 50 * GIB, "yes")
    assert float(local["time_s"]) == approx(25)
    assert (local["drain_target"], float(local["drain_s"])) == ("lustre", approx(200))
    assert (shared["node_space_bytes"], shared["drain_s"]) == ("", "")
    row = plan(folder, "400GiB", "--where", "target=tmp")
    assert (row["fits"], row["drain_target"]) == ("no", "lustre")


def test_a_seen_shared_folder_outranks_its_type(run_of):
    folder = run_of(sweep(), file_systems={"tmp": {"type": "ext4", "shared": True}})
    row = plan(folder, "1GiB", "--nodes", 4)
    assert (row["ranks"], row["node_space_bytes"], row["fits"]) == ("8", "", "unknown")


def test_ranks_are_interpolated_and_beyond_them_bounded(run_of):
    folder = run_of(sweep(1, ranks=1, target="lustre") + sweep(4, ranks=4, target="lustre"))
    assert [row["ranks"] for row in rows_of("plan", folder, "--size", "256MiB")] == ["1", "4"]
    between = plan(folder, "256MiB", "--ranks", 2)
    assert (float(between["time_s"]), between["basis"]) == (approx(1 / 8), "interpolated")
    beyond = plan(folder, "256MiB", "--ranks", 64)
    assert bounds(beyond) == (approx(1 / 256, rel=0.05), approx(1 / 16, rel=0.05))
    assert "beyond ranks" in beyond["flags"]


def test_targets_that_failed_or_were_skipped_are_named(run_of):
    folder = run_of(sweep() + [case([], target="shm", status="error", reason="disk full"),
                               case([], target="lustre", status="skipped", reason="no SCRATCH")])
    shown = bench("plan", folder, "--size", "1GiB").stdout
    assert "error: disk full" in shown and "Nothing ran on lustre: no SCRATCH" in shown
    assert "nothing to plan from" in bench("plan", folder, "--size", "1GiB", "--where",
                                           "target=shm", code=1).stderr


@pytest.mark.parametrize("flags, message", [
    ([], "--size 2TiB"), (["--size", "2T"], "ambiguous"),
    (["--size", "1GiB", "--capacity", "tpm=1GiB"], "unknown target 'tpm'"),
    (["--size", "1GiB", "--capacity", "1GiB"], "TARGET=BYTES"),
    (["--size", "1GiB", "--ranks", "2", "--nodes", "4"], "2 ranks cannot use 4 nodes"),
    (["--size", "1GiB", "--ceiling", "tmp"], "TARGET=RATE"),
    (["--size", "1GiB", "--link", "100gb/s"], "ambiguous"),
    (["--size", "1GiB", "--ceiling", "tmp=1GB/s", "--ceiling", "tmp=2GB/s"], "given twice"),
    (["--size", "1GiB", "--csv", "--json"], "only one of --csv and --json"),
    (["--size", "1GiB", "--every", "soon"], "--every: 'soon'")])
def test_wrong_calls_name_the_cause(run_of, flags, message):
    assert message in bench("plan", run_of(sweep()), *flags, code=2).stderr


def test_a_setting_that_crashed_in_a_larger_workload_is_not_planned_for_that_size(run_of):
    probe = {"ranks": 1, "shape": "3x3", "bytes": 3 * GIB, "decomp": "cols"}
    folder = run_of([*sweep(2, io="ompio", fcoll="default", decomp="rows"),
                     *sweep(1, io="romio", decomp="rows"), *sweep(io="ompio", decomp="blocks"),
                     case([], io="ompio", fcoll="vulcan", status="crash", **probe),
                     case(steady(9), io="romio", **probe)])
    assert [plan(folder, size, "--where", "decomp=rows")["io"]
            for size in ("1GiB", "8GiB")] == ["ompio", "romio"]
    assert re.search("io=ompio failed.*crash.* 3.00 GiB.* ranks=1",
                     advice(folder, "8GiB", "--where", "decomp=blocks")["text"])


def test_one_lucky_round_does_not_choose_the_tunables(run_of):
    folder = run_of([*sweep(2, rounds=1, io="ompio", pml="ob1"), *sweep(1, io="romio", pml="ob1"),
                     *sweep(3, rounds=1, io="ompio", pml="ucx")])
    assert plan(folder, "64MiB")["io"] == "romio"


@pytest.mark.parametrize("gain, chosen", [(1.05, "1"), (1.3, "8")])
def test_a_default_stays_unless_leaving_it_surely_gains(run_of, gain, chosen):
    assert plan(run_of(sweep(gain, steps=8) + sweep(steps=1)), "1GiB")["steps"] == chosen


def test_a_cached_target_ranks_behind_as_in_compare(run_of):
    cached = {"warnings": "cached: GPFS keeps data in its pagepool"}
    folder = run_of(sweep(9, kernel="read", target="lustre", **cached) + sweep(kernel="read"))
    [axis] = json.loads(bench("compare", folder, "--json").stdout)["axes"][:1]
    assert (advice(folder, "64MiB")["target"], axis["best"]) == ("tmp", "target=tmp")


def test_a_setting_that_is_no_surer_than_its_rival_is_not_advised(run_of):
    folder = run_of(sweep(io="ompio") + sweep(1.02, io="romio"))
    found = advice(folder, "1GiB")
    assert plan(folder, "1GiB")["io"] == "romio" and "io=" not in found["text"]
    assert found["check"] == {"outcome": "checked", "text": None}


def test_settings_come_with_their_check_and_unsafe_ones_are_passed_over(run_of):
    folder = run_of(sweep(9, fcoll="two_phase") + sweep(2, fcoll="dynamic") +
                    sweep(fcoll="default"))
    found = advice(folder, "64MiB")
    assert (plan(folder, "64MiB")["fcoll"], found["check"]["outcome"]) == ("dynamic", "unchecked")
    assert found["check"]["text"] in closing("plan", folder, "--size", "64MiB")
    assert "fcoll=two_phase is faster, but is not advised" in found["text"]
    assert advice(folder, "64MiB", "--where", "fcoll=two_phase")["target"] is None
