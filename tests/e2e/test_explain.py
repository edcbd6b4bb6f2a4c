"""`bench explain` on real planted causes. The rules themselves have unit tests."""

import csv
import io
import json
import re
import shutil

import numpy as np
import pytest
from datafiles import write_hdf5
from harness import ROOT, Run, bench, read_csv
from injection import slow_storage
from plot_support import Report
from synthetic import GIB, MIB, case, steady, write_run, write_table


def rows_of(*arguments):
    return list(csv.DictReader(io.StringIO(bench("explain", *arguments, "--csv").stdout)))


@pytest.fixture(scope="module")
def run(in_memory):
    ompio = {"io": "ompio", "fcoll": "vulcan", "sync": False}
    return in_memory().run([
        {**ompio, "label": "sorts", "shape": 262144, "decomp": "scattered:1"},
        {**ompio, "label": "packs", "shape": "1024x512", "api": "hdf5", "filter": "zlib:9",
         "pattern": "smooth"},
        {"label": "late", "api": "posix", "shape": "512x1024", "sync": False,
         "env": slow_storage(stream=400000, rank=1)},
    ], warmup=0)


@pytest.fixture(scope="module")
def explained(run):
    samples = run.samples
    answer = json.loads(bench("explain", run.folder, "--all", "--json").stdout)
    assert run.samples == samples
    return {each["case"]: each for each in answer["cases"]}


def test_samples_of_the_stack_name_the_function_and_the_codec(run, explained):
    sorts, packs = (explained[run.row(label=label)["case"]] for label in ("sorts", "packs"))
    computing, = (each for each in sorts["findings"] if each["finding"] == "library cpu")
    assert "sort" in computing["evidence"] or "mca_fcoll_vulcan" in computing["evidence"]
    assert max(packs["time"], key=packs["time"].get) in ("codec", "waiting")
    assert "codec" in [each["finding"] for each in packs["findings"]]
    for each in explained.values():
        assert sum(each["time"].values()) == pytest.approx(each["pass_s"], rel=0.02)


def test_the_straggler_is_the_rank_that_works_and_not_the_one_that_waits(run, explained):
    late = explained[run.row(label="late")["case"]]
    assert late["findings"][0]["finding"] == "straggler"
    assert late["findings"][0]["evidence"].startswith("rank 1 on ")
    assert [row["steps"].count("0") > 48 for row in late["timeline"]] == [False, True]


@pytest.mark.stack_independent
def test_the_report_has_the_pictures_findings_and_remedies(run, explained):
    bench("plot", run.folder, "--where", "label=late,sorts")
    shown = Report(run.folder).sections["findings"]
    findings = explained[run.row(label="sorts")["case"]]["findings"]
    remedies = [remedy for finding in findings for remedy in finding["remedies"]]
    assert remedies and all(finding["evidence"] in shown for finding in findings)
    for key in "remedy", "applied_by", "gives_up", "check":
        assert all((remedy[key] or "") in shown for remedy in remedies), key
    for name in ("time", "calls", "ranks"):
        assert f'id="figure-explain-{name}"' in (run.folder / "report.html").read_text()


# Under Open MPI 5 these small calls also take locks, which then lead.
@pytest.mark.stack_independent
@pytest.mark.in_memory
def test_a_remedy_is_measured_and_a_pair_is_told_apart(workspace):
    """Each call sleeps, so ompio's 512 a rank take half a second, and ROMIO's one next to none."""
    run = workspace.run({"shape": "512x16", "decomp": "cols", "io": ["ompio", "romio"],
                         "sync": False, "env": slow_storage(call=1000)}, warmup=0)
    row = rows_of(run.folder, run.row(io="ompio")["case"][:8], "--try", "--set", "rounds=3",
                  "--output", workspace.folder / "elsewhere")[0]
    assert row["finding"] == "small calls" and row["evidence"].startswith("1,024 writes of 32 B")
    assert float(row["speedup_lo"]) < float(row["speedup"]) < float(row["speedup_hi"])
    assert float(row["speedup"]) > 1 and row["remedy"]
    assert row["difference"].startswith("ompio takes") and "1,024" in row["difference"]


@pytest.mark.stack_independent
@pytest.mark.in_memory
def test_slow_ranks_of_one_host_and_the_codec_of_one_array_are_found(workspace):
    workload = workspace.folder / "mixed.yaml"
    workload.write_text("arrays: [{shape: 64}, {shape: 512x512, filter: 'zlib:9'}]")
    run = workspace.run([
        {"label": "host", "api": "posix", "ranks": 4, "shape": "256x1024", "sync": False,
         "env": slow_storage(call=400000, rank=13)},
        {"label": "mixed", "api": "hdf5", "ranks": 1, "workload": str(workload), "sync": False,
         "pattern": "smooth"}], warmup=0)
    assert run.row(label="mixed")["filter_used"] == "zlib:9"
    findings = {(row["case"], row["finding"]): row for row in rows_of(run.folder, "--all")}
    slow = findings[run.row(label="host")["case"], "straggler"]["evidence"]
    assert slow.startswith("rank 1 on ") and "like 1 more" in slow
    assert findings[run.row(label="mixed")["case"], "codec"]["remedy"] == "filter=zstd:1"


@pytest.mark.stack_independent
@pytest.mark.in_memory
def test_waiting_for_a_queued_call_is_neither_exchange_nor_metadata(workspace):
    """Rank 1 has nothing to write, so it waits in the close while rank 0 polls."""
    run = workspace.run({"shape": "8192x4096", "decomp": "root", "io": "ompio", "sync": False,
                         "access": "independent", "nonblocking": True, "pattern": "zeros"})
    each, = json.loads(bench("explain", run.folder, "--json").stdout)["cases"]
    assert each["time"]["exchange"] < 0.03 * each["pass_s"]
    assert not {"exchange", "metadata"} & {found["finding"] for found in each["findings"]}


@pytest.mark.stack_independent
def test_a_difference_that_the_probes_do_not_show_gets_no_cause(run, explained, tmp_path):
    folder = write_run(tmp_path / "run", [counted(8, io="ompio"), counted(4, io="romio")])
    assert re.match("ompio takes 2.0 .*8.00 s in system calls.* 4.00 s",
                    rows_of(folder, f"c{0:016x}", "--counts")[0]["difference"])
    (folder / "explain").mkdir()
    for number in 0, 1:
        shutil.copy(run.folder / "explain" / f"{run.row(label='late')['case']}.yaml",
                    folder / "explain" / f"c{number:016x}.yaml")
    shown = " ".join(bench("explain", folder, f"c{0:016x}").stdout.split())
    assert "not under the probes" in shown and "may not show" in shown


@pytest.mark.stack_independent
def test_a_stonewalled_case_is_held_against_its_baseline_by_rate(run, explained, tmp_path):
    """The probed pass of 2 MiB is a thirty-second of the run's, which the baseline moved."""
    late = run.row(label="late")["case"]
    folder = write_run(tmp_path / "run", [counted(2, stonewall="1s", case=late)])
    write_table(folder / "samples.csv",
                [{**sample, "bytes": 64 * MIB} for sample in read_csv(folder / "samples.csv")])
    shutil.copytree(run.folder / "explain", folder / "explain")
    each, = json.loads(bench("explain", folder, "--json").stdout)["cases"]
    assert each["baseline_s"] == pytest.approx(explained[late]["baseline_s"] / 32)
    assert re.search("64.0 MiB in 2.00 s.* 2.00 MiB", bench("explain", folder).stdout)


@pytest.mark.stack_independent
def test_another_run_yaml_in_the_output_folder_is_not_replaced(run, tmp_path):
    (tmp_path / "run.yaml").write_text("rounds: 3\n")
    assert "run.yaml" in bench("explain", run.folder, "--output", tmp_path, code=2).stderr
    assert (tmp_path / "run.yaml").read_text() == "rounds: 3\n"


@pytest.mark.stack_independent
def test_a_source_gets_no_baseline(workspace):
    path = write_hdf5(workspace.folder / "mine.h5", {"v": np.arange(64.0)})
    run = workspace.run({"kernel": "read", "api": "hdf5", "ranks": 1, "source": f"{path}:v"})
    bench("explain", run.folder)
    assert [row["api"] for row in Run(run.folder / "explain" / "probes-1").summary] == ["hdf5"]


@pytest.mark.stack_independent
def test_a_large_case_gets_a_baseline_of_whole_pages_in_several_calls(workspace):
    """A small run is made to look large and slow, so that its baseline has a single pass."""
    run = workspace.run({"shape": 64, "ranks": 1, "sync": False})
    for name, columns in (("summary", {"bytes": GIB + 2 * MIB}), ("samples", {"total_s": 2})):
        path = run.folder / f"{name}.csv"
        write_table(path, [{**row, **columns} for row in read_csv(path)])
    bench("explain", run.folder)
    baseline = Run(run.folder / "explain" / "probes-1").row(api="posix", status="ok")
    assert (baseline["shape"], baseline["records"]) == (f"{513 * 256}x1024", "2")


def test_a_folder_from_another_machine_gets_what_its_counts_show(run, tmp_path):
    folder = shutil.copytree(run.folder, tmp_path / "run", ignore=shutil.ignore_patterns("explain"))
    manifest = folder / "run.yaml"
    manifest.write_text(manifest.read_text().replace(f"{next(iter(run.record['hosts']))}", "far"))
    row = rows_of(folder, run.row(label="late")["case"])[0]
    assert (row["finding"], row["basis"]) == ("straggler", "counts")
    assert not (folder / "explain").exists()
    assert "it was made on far" in bench("explain", folder, "--try", code=2).stderr


def test_the_answers_give_the_leading_cause(run):
    assert "a straggler (rank 1)" in " ".join(
        bench("compare", run.folder, "--where", "label=late").stdout.split())


def counted(seconds, **columns):
    return case(steady(seconds), **{
        "calls": 2, "call_bytes": 64 * MIB, "io_ranks_used": 2, "call_s": seconds, "open_s": 0,
        "all_call_s": 2 * seconds, "transfer_s": seconds, "sync_s": 0, "close_s": 0, **columns})


@pytest.mark.stack_independent
@pytest.mark.parametrize("cases, finding, evidence", [
    # The stages are those of the rank that waited in the close.
    ([counted(1, transfer_s=0.1, close_s=0.9, all_call_s=1.1, slowest_rank=1)],
     "straggler", "rank 1"),
    ([counted(1, api="hdf5", data_ranks_used=2, all_call_s=1.1, slowest_rank=1)],
     "straggler", "rank 1"),
    ([counted(1, transfer_s=0.1, close_s=0.9, all_call_s=1.1, locks=1000)], "locks", "1,000"),
    # The other rank wrote only metadata.
    ([counted(1, api="hdf5", data_ranks_used=1, all_call_s=1.1)], "at the limit", "no POSIX"),
    ([counted(1, ranks=4, io_ranks_used=4, calls=4, all_call_s=2.2)], "", "cannot tell why"),
    ([counted(1, call_s=0.1, all_call_s=0.2, api="hdf5", workload="w", filter_used="zlib:9")],
     "codec", "with zlib:9"),
    ([counted(1), counted(1, api="posix", direct="true")], "at the limit", "no POSIX baseline"),
    ([counted(1, api="posix", decomp="root", calls=1, io_ranks_used=1)],
     "at the limit", "no POSIX baseline"),
    ([counted(1), counted(0.9, api="posix")], "at the limit", "1.11 times as long")])
def test_the_counts_find_the_waiting_rank_and_only_a_true_baseline(tmp_path, cases, finding,
                                                                   evidence):
    row = rows_of(write_run(tmp_path / "run", cases), f"c{0:016x}", "--counts")[0]
    assert row["finding"] == finding and evidence in row["evidence"]


@pytest.mark.stack_independent
def test_a_folder_without_counts_and_wrong_calls():
    example = ROOT / "results" / "example"
    assert {row["basis"] for row in rows_of(example, "--counts")} == {"counts"}
    assert "has no case 'x'" in bench("explain", example, "x", code=2).stderr
    assert "several cases" in bench("explain", example, "c", code=2).stderr


def scattered(seconds, **columns):
    return counted(seconds, **{"calls": 100000, "decomp": "cols", "io": "ompio",
                               "fcoll": "default", "fcoll_used": "individual",
                               "io_used": columns.get("io", "ompio"), **columns})


def leading_finding(folder, *arguments):
    cases = json.loads(bench("explain", folder, *arguments, "--counts", "--json").stdout)["cases"]
    finding = cases[0]["findings"][0]
    return ({each["remedy"]: each for each in finding[key]} for key in ("remedies", "withheld"))


@pytest.mark.stack_independent
@pytest.mark.parametrize("romio, cause", [
    ({"status": "corrupt"}, "wrong data"), ({"status": "corrupt", "shape": "8x8"}, "wrong data"),
    ({"status": "crash"}, "crash")])
def test_a_setting_that_failed_in_the_folder_is_told_of_and_not_offered(tmp_path, romio, cause):
    folder = write_run(tmp_path / "run", [scattered(2), scattered(1, io="romio", **romio)])
    offered, withheld = leading_finding(folder)
    assert "access=aggregate" in offered and "io=romio" not in offered
    assert cause in withheld["io=romio"]["check"]
    shown = bench("explain", folder, "--counts").stdout
    assert "Do not use io=romio" in shown and "--set io=romio" not in shown


@pytest.mark.stack_independent
def test_a_remedy_says_who_applies_it_and_a_case_with_nothing_to_gain_gets_none(tmp_path):
    tiny = scattered(0.004, shape="8x8", bytes=256, call_s=0, open_s=0.004, transfer_s=0)
    folder = write_run(tmp_path / "run", [scattered(2), tiny])
    offered, _ = leading_finding(folder)
    assert offered["io=romio"]["applied_by"] == "job script"
    assert offered["io=romio"]["clearance"] == "unchecked"
    assert offered["access=aggregate"]["applied_by"] == "program"
    assert "memory" in offered["access=aggregate"]["gives_up"]
    assert {(row["case"], row["applied_by"]) for row in rows_of(folder, "--counts")} == {
        (f"c{0:016x}", "program")}
    assert [(row["finding"], row["remedy"]) for row in rows_of(
        folder, "--counts", "--where", "shape=8x8")] == [("metadata", "")]


@pytest.mark.stack_independent
def test_stored_trials_tell_a_wide_interval_from_no_gain_and_keep_wrong_data(tmp_path):
    folder = write_run(tmp_path / "run", [scattered(2)])
    (folder / "explain").mkdir()
    write_run(folder / "explain" / "trials-1", [
        scattered(2, label=f"c{0:016x}"),
        case([[1.0], [1.5], [2.1], [1.2]], label="access=aggregate", access="aggregate"),
        scattered(2, label="fcoll=vulcan", fcoll="vulcan"),
        scattered(1, label="io=romio", io="romio", status="corrupt")])
    offered, withheld = leading_finding(folder)
    wide = offered["access=aggregate"]
    assert wide["speedup_lo"] < 1 < 2 < wide["speedup_hi"]
    assert wide["decision"] == "cannot tell" and "rounds would" in wide["text"]
    assert offered["fcoll=vulcan"]["decision"] == "keep"
    assert list(withheld) == ["io=romio"]


@pytest.mark.stack_independent
def test_wrong_data_in_a_trial_counts_in_the_runs_own_advice(tmp_path):
    folder = write_run(tmp_path / "run", [scattered(2), scattered(1, io="romio")])
    assert "OMPI_MCA_io='^ompio'" in bench("compare", folder, "--shell").stdout
    (folder / "explain").mkdir()
    write_run(folder / "explain" / "trials-1", [
        scattered(2, label=f"c{0:016x}"),
        scattered(1, label="io=romio", io="romio", status="corrupt")])
    assert "OMPI_MCA_io=ompio" in bench("compare", folder, "--shell").stdout
    assert "wrong data" in " ".join(bench("compare", folder).stdout.split())


@pytest.mark.stack_independent
def test_a_remedy_that_the_run_has_measured_as_slower_is_withheld(tmp_path):
    folder = write_run(tmp_path / "run", [scattered(2), scattered(9, io="romio")])
    offered, withheld = leading_finding(folder, "--where", "io=ompio")
    assert "io=romio" not in offered and "slower" in withheld["io=romio"]["check"]
