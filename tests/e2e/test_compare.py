"""bench compare, on folders whose truth is known."""
import csv
import json
import random
import re

import pytest

from harness import bench, read_csv
from synthetic import MIB, case, closing, noisy, rows_of, steady, write_run

pytestmark = pytest.mark.stack_independent


@pytest.fixture
def run_of(tmp_path):
    def write(*cases, name="run", **record):
        return write_run(tmp_path / name, cases, **record)
    return write


def picked(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def test_every_verdict(run_of):
    romio = {"rows": steady(0.5), "cols": steady(2), "blocks": steady(1.01),
             "2x1": noisy(random.Random(1), 1, 4)}
    folder = run_of(
        *[case(steady(1), io="ompio", decomp=decomp) for decomp in (*romio, "1x2")],
        *[case(times, io="romio", decomp=decomp) for decomp, times in romio.items()],
        case(steady(0.1), io="romio", decomp="1x2", status="crash", reason="SIGSEGV"))
    rows = rows_of("compare", folder, "--by", "io")
    assert [row["verdict"] for row in rows] == ["faster", "slower", "same", "unclear", "failed"]
    assert picked(rows[:1], "axis", "baseline", "value", "decomp") == [
        ("io", "ompio", "romio", "rows")]
    assert float(rows[0]["baseline_mib_s"]) == pytest.approx(64, rel=1e-3)
    assert float(rows[0]["speedup"]) == pytest.approx(2)
    assert "could show" in rows[3]["note"] and int(rows[3]["rounds_needed"]) > 4
    assert picked(rows[4:], "mib_s", "speedup", "note") == [("", "", "romio: crash (SIGSEGV)")]
    advice = closing("compare", folder, "--by", "io")
    assert advice.startswith("Use ompio: romio failed in 1 case") and "depends on decomp" in advice


def test_the_advice_names_the_winner_whichever_is_the_baseline(run_of):
    folder = run_of(case(steady(3), api="mpiio"), case(steady(2), api="hdf5"),
                    case(steady(1), api="pnetcdf"))
    for flags in [], ["--baseline", "PNETCDF"], ["--baseline", "hdf5"]:
        assert closing("compare", folder, "--by", "api", *flags).startswith("Use pnetcdf")
        assert "Slower: mpiio" in closing("compare", folder, "--by", "api", *flags)


def test_an_empty_parameter_matches_any_value(run_of):
    folder = run_of(case(steady(1), api="posix"),
                    case(steady(1), io="ompio", fcoll="vulcan"),
                    case(steady(2), io="ompio", fcoll="dynamic"), case(steady(1), io="romio"))
    assert picked(rows_of("compare", folder, "--by", "io"), "baseline", "fcoll", "verdict") == [
        ("ompio", "vulcan", "same"), ("ompio", "dynamic", "faster")]
    assert picked(rows_of("compare", folder, "--by", "fcoll"), "baseline", "value") == [
        ("vulcan", "dynamic")]
    assert len(rows_of("compare", folder, "--by", "api")) == 3
    assert len(rows_of("compare", folder, "--by", "io", "--where", "fcoll=dynamic")) == 1
    assert "1 case without a partner" in bench("compare", folder, "--by", "io").stdout


def test_no_hints_is_a_value(run_of):
    folder = run_of(*[case(steady(seconds), io=io, hints=hints) for io in ("ompio", "romio")
                      for hints, seconds in (("", 2), ("cb_nodes=2", 1))])
    assert picked(rows_of("compare", folder, "--by", "io"), "verdict") == [("same",)] * 2
    assert picked(rows_of("compare", folder, "--by", "hints"), "baseline", "verdict") == [
        ("(none)", "faster")] * 2
    assert len(rows_of("compare", folder, "--by", "io", "--where", "hints=cb_nodes=2")) == 1


@pytest.mark.parametrize("also_chunked", [False, True])
def test_a_filter_meets_its_closest_unfiltered_case(run_of, also_chunked):
    chunked = [case(steady(2), filter="none", layout="chunked", chunk="auto")] * also_chunked
    folder = run_of(case(steady(1), filter="none", layout="contiguous"), *chunked,
                    case(steady(4), filter="lzf", layout="chunked", chunk="auto"))
    [row] = rows_of("compare", folder, "--by", "filter")
    assert float(row["speedup"]) == pytest.approx(0.5 if also_chunked else 0.25)
    assert row["note"] == ("" if also_chunked else "also layout chunked against contiguous")


def test_sizes_compare_by_bandwidth_and_cases_without_bytes_by_time(run_of):
    sizes = run_of(case(steady(1), shape="16", bytes=MIB),
                   case(steady(2), shape="64", bytes=4 * MIB))
    assert float(rows_of("compare", sizes, "--by", "shape")[0]["speedup"]) == pytest.approx(2)
    churn = run_of(*[case(steady(seconds), kernel="churn", api=api, bytes=0)
                     for api, seconds in (("hdf5", 0.001), ("netcdf", 0.004))], name="churn")
    assert picked(rows_of("compare", churn, "--by", "api"), "mib_s", "speedup") == [("", "0.25")]
    assert "4.00 ms" in bench("compare", churn, "--by", "api").stdout


def test_only_the_rounds_of_the_summary_count(run_of):
    folder = run_of(case(steady(1, 2) + steady(9, 2), label="a", rounds=2),
                    case(steady(2, 2), label="b"))
    [row] = rows_of("compare", folder, "--by", "label")
    assert picked([row], "speedup", "speedup_lo", "verdict") == [("0.5", "", "unclear")]
    assert "an interval needs 3 rounds" in closing("compare", folder, "--by", "label")


def test_best_sets_the_fastest_working_tunables_against_each_other(run_of):
    folder = run_of(case(steady(4), label="default", io="ompio"),
                    case(steady(2), label="tuned", io="romio", steps=2),
                    case(steady(1), label="tuned", io="romio", steps=4),
                    case(steady(0.1), label="tuned", io="romio", steps=8, status="corrupt"))
    [row] = rows_of("compare", folder, "--by", "label", "--best")
    assert picked([row], "speedup", "steps", "verdict") == [("4", "4", "faster")]
    assert "--best" in bench("compare", folder, "--by", "label", code=1).stderr


def test_skipped_pairs_are_left_out_and_said_so(run_of):
    folder = run_of(case([], pml="ucx", status="skipped", reason="no ucx here"),
                    case(steady(1), pml="ob1"))
    assert "no ucx here" in bench("compare", folder, "--by", "pml", code=1).stderr


@pytest.mark.parametrize("flags, code, message", [
    (["--by", "api"], 1, "api does not vary. Axes that do: io (ompio, romio)"),
    (["--csv"], 2, "Axes that vary: io"),
    (["--by", "ioo"], 2, "did you mean 'io'"),
    (["--by", "io", "--baseline", "default"], 1, "io (ompio, romio)"),
    (["--by", "io", "--where", "ranks=8"], 1, "no case is left with ranks=8. There are: 2"),
    (["--by", "io", "--where", "ranks"], 2, "KEY=VALUE"),
    (["--by", "io", "--where", "api=hdf6"], 2, "hdf6"),
    (["--by", "io", "--fail-slower", "10"], 2, "% sign"),
])
def test_wrong_calls_name_the_cause(run_of, flags, code, message):
    folder = run_of(case(steady(1), io="ompio"), case(steady(1), io="romio"))
    assert message in bench("compare", folder, *flags, code=code).stderr


def test_where_takes_any_spelling_lists_and_max(run_of):
    folder = run_of(*[case(steady(1), io=io, ranks=ranks)
                      for io in ("ompio", "romio") for ranks in (1, 2, 16)])
    rows = rows_of("compare", folder, "--by", "io", "--where", "ranks=1,max",
                   "--where", "shape=4_096 x 4096")
    assert picked(rows, "ranks") == [("1",), ("16",)]


def test_two_runs_list_what_changed(run_of):
    def record(mpi, host, free):
        return {"id": host, "versions": {"mpi": mpi, "hdf5": "1.10.8"},
                "hosts": {host: {"cpu": "EPYC"}}, "file_systems": {"tmp": {"free_bytes": free}}}
    old = run_of(case(steady(1), fcoll_used="vulcan"), name="old", **record("4.1.4", "n1", 1))
    new = run_of(case(steady(2), fcoll_used="dynamic", steps=""), name="new",
                 **record("5.0.11", "n7", 2))
    changes = bench("compare", old, new).stdout.split("\n\n")[1]
    assert sorted(line.split() for line in changes.splitlines()[1:]) == [
        ["fcoll_used", "vulcan", "dynamic"], ["hosts", "n1", "n7"],
        ["versions.mpi", "4.1.4", "5.0.11"]]
    verdict = json.loads(bench("compare", old, new, "--json").stdout)
    assert (verdict["decision"], verdict["speedup"]) == ("slower", pytest.approx(0.5))
    assert closing("compare", old, new).startswith(verdict["advice"])


def test_two_runs_may_differ_in_one_axis(run_of):
    old = run_of(case(steady(2), io="ompio"), name="old")
    new = run_of(case(steady(1), io="romio"), name="new")
    assert re.search(r"io \(ompio\).*io \(romio\)", bench("compare", old, new, code=1).stderr)
    assert rows_of("compare", old, new, "--by", "io")[0]["verdict"] == "faster"


@pytest.mark.parametrize("before, after, code, gate, words", [
    ({}, {"launches": steady(1.3)}, 1, "regression", "1 regression beyond 10%"),
    ({}, {"launches": steady(1.03)}, 0, "pass", "The gate passes"),
    ({}, {"launches": steady(1.3, 2)}, 0, "cannot tell", "too short"),
    ({}, {"status": "timeout"}, 1, "new failure", "1 new failure"),
    ({}, {"status": "leak"}, 1, "new failure", "1 new failure"),
    ({"status": "crash"}, {"status": "crash"}, 0, "", "nothing to judge"),
])
def test_the_gate(run_of, before, after, code, gate, words):
    call = ("compare", run_of({**case(steady(1)), **before}, name="old"),
            run_of({**case(steady(1)), **after}, name="new"), "--fail-slower", "10%")
    assert rows_of(*call, code=code)[0]["gate"] == gate
    assert words in closing(*call, code=code)


def test_user_text_starts_no_formula_and_steers_no_terminal(run_of):
    folder = run_of(case(steady(1), label="'=1+1"),
                    case([], label="b", status="error", reason="\x1b[2Jgone"))
    assert rows_of("compare", folder, "--by", "label")[0]["baseline"] == "'=1+1"
    shown = bench("compare", folder, "--by", "label").stdout
    assert "=1+1" in shown and "'=" not in shown and "\x1b" not in shown


def test_files_from_a_spreadsheet_give_the_same_answer(run_of):
    folder = run_of(*[case(steady(seconds), io=io, bytes=12 * 10**9)
                      for io, seconds in (("ompio", 1.25), ("romio", 0.5))])
    before = rows_of("compare", folder, "--by", "io")
    for path in folder.glob("*.csv"):
        rows = read_csv(path)
        with open(path, "w", newline="", encoding="utf-8-sig") as file:
            writer = csv.DictWriter(file, sorted(rows[0]), delimiter=";")
            writer.writeheader()
            writer.writerows({name: {"true": "TRUE", "12000000000": "1,2E+10"}.get(
                cell, cell.replace(".", ",")) for name, cell in row.items()} for row in rows)
    assert rows_of("compare", folder, "--by", "io") == before


@pytest.mark.parametrize("name, old, new, message", [
    ("run.yaml", "format: 1", "format: 2", "use a newer bench"),
    ("summary.csv", "status", "state", "no column is named 'status'"),
    ("summary.csv", "true", "WAHR", "summary.csv:2: sync: 'WAHR'"),
    ("summary.csv", "romio", "ompio", "same parameters"),
    ("samples.csv", "1.01", "0.00", "samples.csv:2: total_s: '0.00'"),
    ("samples.csv", "c0000000000000001", "c2", "no samples of case c0000000000000001"),
    ("samples.csv", "1,5,1.01\n", "1,5\n", "samples.csv:22: 2 cells"),
])
def test_damaged_files_name_the_cause(run_of, name, old, new, message):
    folder = run_of(case(steady(1), io="ompio"), case(steady(1), io="romio"))
    (folder / name).write_text((folder / name).read_text().replace(old, new))
    assert message in bench("compare", folder, "--by", "io", code=2).stderr


def test_an_unknown_value_is_kept_with_a_warning(run_of):
    done = bench("compare", run_of(case(steady(2)), case(steady(1), api="adios")), "--by", "api")
    assert "warning" in done.stderr and "Use adios" in done.stdout


def test_a_torn_last_sample_is_ignored(run_of):
    folder = run_of(case(steady(1), io="ompio"), case(steady(1), io="romio"))
    with open(folder / "samples.csv", "a") as file:
        file.write("c0000000000000001,7")
    assert rows_of("compare", folder, "--by", "io")[0]["verdict"] == "same"


def test_a_real_run_reads_back_as_its_summary_says(workspace):
    run = workspace.run({"shape": ["64x64", "256x64"], "api": "hdf5", "filter": ["none", "zlib"],
                         "pattern": "smooth", "label": "=a;b"}, rounds=3)
    assert bench("compare", run.folder, "--by", "filter").stderr == ""
    rows = rows_of("compare", run.folder, "--by", "filter")
    assert len(rows) == 2
    for row in rows:
        for side in "baseline_", "":
            assert float(row[side + "mib_s"]) == pytest.approx(
                float(run.row(case=row[side + "case"])["mib_s"]), rel=1e-4)
    [plan] = rows_of("plan", run.folder, "--size", "64KiB", "--where", "filter=zlib")
    measured = run.row(case=plan["case"])
    assert (plan["basis"], plan["fits"]) == ("measured", "yes")
    for planned, column in ("time_s", "mean_s"), ("worst_s", "worst_s"), ("ratio", "ratio"):
        assert float(plan[planned]) == pytest.approx(float(measured[column]), rel=1e-3)


@pytest.mark.parametrize("name", ["ompio-vs-romio", "ob1-vs-ucx", "capacity"])
def test_the_shipped_configs_expand(name):
    assert "would run here" in bench("--config", name, "--dry-run").stdout


def test_runs_of_two_mpi_libraries_pair_by_scenario(run_of):
    old = run_of(case(steady(1), io="romio", pml="ob1", decomp="cols"),
                 case(steady(1), io="ompio", pml="ob1", decomp="rows"),
                 name="old", versions={"mpi": "Open MPI v4.1.4"})
    new = run_of(case([], io="romio", pml="ob1", decomp="cols", status="skipped"),
                 case(steady(0.2), io="romio", pml="default", decomp="cols"),
                 case(steady(5), io="romio", pml="default", decomp="rows"),
                 name="new", versions={"mpi": "MPICH 5.0.2"})
    assert picked(rows_of("compare", old, new), "decomp", "verdict") == [
        ("cols", "faster"), ("rows", "slower")]
