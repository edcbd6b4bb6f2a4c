"""Result folders that release 0.1.0 wrote must open, whole, and resume, with the same case ids.

They are in released/, as that program left them but for the machine's names, paths and kernel. Of
its first build, one ran to its end, with a crash, a leak and a skipped case, and one got SIGTERM in
the middle of a case. `explained` is of its second build, without the logs: it has a workload file,
a map that does not show its order, a stonewall, and a profile from `bench explain`. Never write
them anew with a later program.
"""
import re
import secrets
import shutil

import pytest
import yaml
from driver_support import assert_complete, leftovers
from harness import ROOT, Run, bench, read_csv
from plot_support import figure_names
from synthetic import rows_of, write_table

RELEASED = ROOT / "tests" / "e2e" / "released"
NAMES = ["finished", "interrupted"]


@pytest.fixture(autouse=True)
def variables_as_then(monkeypatch):
    """A run is resumed only under the hints that it was made with."""
    monkeypatch.delenv("PNETCDF_HINTS", raising=False)


def edit_record(run, change):
    record = run.record
    change(record)
    (run.folder / "run.yaml").write_text(yaml.safe_dump(record, sort_keys=False), encoding="utf-8")


def copy(name, workspace):
    """With this test's target, and an id that no other test's clean-up knows."""
    run = Run(shutil.copytree(RELEASED / name, workspace.folder / name))
    path = run.folder / "run.yaml"
    path.write_bytes(path.read_bytes().replace(b"/scratch", bytes(workspace.target))
                     .replace(run.record["id"].encode(), f"c{secrets.token_hex(8)[1:]}".encode()))
    return run


def resume(run, code):
    """Other libraries than the run's are refused, so the run then forgets which it had."""
    installed = bench("--version").stdout
    if any(str(version) not in installed
           for library, version in run.record["versions"].items() if library != "compiler"):
        assert "must not be mixed" in bench("--resume", run.folder, code=2).stderr
        edit_record(run, lambda record: record.pop("versions"))
    bench("--resume", run.folder, code=code)


def as_numbers(row):
    return {name: float(cell) if re.fullmatch(r"[\d.]+(e-?\d+)?", cell) else cell
            for name, cell in row.items()}


def assert_kept(old_rows, new_rows, but=()):
    """Later releases may add columns."""
    assert len(old_rows) == len(new_rows) > 0
    for old, new in zip(old_rows, new_rows):
        names = [name for name in old if name not in but]
        assert as_numbers({name: new[name] for name in names}) == pytest.approx(
            as_numbers({name: old[name] for name in names}), rel=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_the_recorded_config_gives_the_same_case_ids(workspace, name):
    run = copy(name, workspace)
    config = workspace.folder / "config.yaml"
    config.write_text(yaml.safe_dump(run.record["config"]))
    assert set(re.findall(r"\bc[0-9a-f]{16}\b", bench("--config", config, "--dry-run").stdout)) == {
        row["case"] for row in run.summary}


def test_compare_gives_the_pairs_that_it_gave():
    assert_kept(read_csv(RELEASED / "finished-by-io.csv"),
                rows_of("compare", RELEASED / "finished", "--by", "io"), but=["note"])
    unfinished = Run(RELEASED / "interrupted")
    [pair] = rows_of("compare", unfinished.folder, "--by", "api", "--where", "dtype=float64")
    assert (pair["baseline_case"], pair["case"]) == tuple(
        unfinished.row(api=api)["case"] for api in ("mpiio", "netcdf"))


@pytest.mark.parametrize("name, api, size", [("finished", "hdf5", "9600"),
                                             ("interrupted", "posix", "16KiB")])
def test_plan_starts_from_the_measured_case(name, api, size):
    measured = Run(RELEASED / name).row(api=api)
    [plan] = rows_of("plan", RELEASED / name, "--size", size, "--where", f"api={api}")
    assert (plan["case"], plan["basis"]) == (measured["case"], "measured")
    assert float(plan["time_s"]) == pytest.approx(float(measured["mean_s"]), rel=1e-3)


def test_the_columns_of_a_plan_keep_their_places():
    header = list(read_csv(RELEASED / "finished" / "summary.csv")[0])
    released = header[1:header.index("env") + 1] + """
        case size_bytes basis time_s time_s_lo time_s_hi worst_s model_error interval_share ratio
        space_bytes node_space_bytes capacity_bytes fits drain_target drain_s drain_s_lo drain_s_hi
        time_with_drain_s flags""".split()
    row = rows_of("plan", RELEASED / "finished", "--size", "1GiB")[0]
    assert list(row)[:len(released)] == released and "workload" in row


@pytest.mark.stack_independent
def test_the_report_has_every_case_the_failure_and_the_leak(workspace):
    runs = [copy(name, workspace) for name in NAMES]
    assert bench("plot", *(run.folder for run in runs)).stderr == ""
    page = (runs[0].folder / "report.html").read_text(encoding="utf-8")
    assert [row["case"] for run in runs for row in run.summary if row["case"] not in page] == []
    assert "inject_crash in faults.so" in page and "iterations" in figure_names(runs[0].folder)


def test_resuming_the_finished_run_keeps_every_cell(workspace):
    old, run = Run(RELEASED / "finished"), copy("finished", workspace)
    resume(run, code=1)
    # A skipped case is judged anew, perhaps in other words.
    assert_kept(old.summary, run.summary, but=["reason"])
    for status in "crash", "leak":
        assert run.row(status=status)["reason"] == old.row(status=status)["reason"]
    assert_kept(old.samples, run.samples)
    assert_kept(read_csv(old.folder / "series.csv"), read_csv(run.folder / "series.csv"))


def test_resuming_the_interrupted_run_measures_only_the_rest(workspace):
    old, run = Run(RELEASED / "interrupted"), copy("interrupted", workspace)
    resume(run, code=0)
    assert [(row["case"], row["status"]) for row in run.summary] == [
        (row["case"], "ok") for row in old.summary]
    assert_complete(run, rounds=3, repetitions=2)
    assert_kept(old.samples, run.samples[:len(old.samples)])
    assert leftovers(run, workspace.target) == []


def test_a_run_with_a_workload_file_and_a_map_goes_on_with_the_same_cases(workspace):
    old, run = Run(RELEASED / "explained"), copy("explained", workspace)
    resume(run, code=0)
    assert_kept(old.summary, run.summary, but=["run"])
    assert_kept(old.samples, run.samples)
    assert_kept(read_csv(old.folder / "series.csv"), read_csv(run.folder / "series.csv"))
    listed = bench("--set", f"workload={old.folder / 'workloads' / 'history.yaml'}",
                   "--set", "ranks=2", "--dry-run").stdout
    assert old.row(workload="history")["case"] in listed


@pytest.mark.stack_independent
def test_a_stored_profile_gives_the_findings_that_it_gave():
    run = Run(RELEASED / "explained")
    assert_kept(read_csv(RELEASED / "explained-findings.csv"),
                rows_of("explain", run.folder, run.row(decomp="cols")["case"]), but=["evidence"])


@pytest.mark.stack_independent
def test_a_summary_that_has_lost_its_warnings_says_so(workspace):
    run = copy("explained", workspace)
    assert "no column" not in bench("compare", run.folder).stderr
    write_table(run.folder / "summary.csv", [
        {name: cell for name, cell in row.items() if name != "warnings"} for row in run.summary])
    assert "no column 'warnings'" in bench("compare", run.folder).stderr


def test_samples_of_two_pnetcdf_drivers_are_not_mixed(workspace):
    run = workspace.run({"api": "pnetcdf", "shape": "64x64"})
    driver = run.row()["driver_used"]
    journal = run.folder / "journal.csv"
    journal.write_text(journal.read_text().replace(f",{driver}", ","))  # as 0.1.0 left it
    bench("--resume", run.folder, "--set", "rounds=2")
    assert len(run.samples) == (2 if driver == "mpiio" else 1)
