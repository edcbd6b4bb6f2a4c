"""`bench compare DIR` and `--overall`, on folders whose truth is known."""
import itertools
import json
import random
import re
import shlex
import subprocess

import pytest

from harness import bench
from synthetic import GIB, MIB, case, closing, noisy, rows_of, steady, write_run

pytestmark = pytest.mark.stack_independent

MANIFEST = {"versions": {"mpi": "Open MPI v4.1.4"},
            "allocation": {"launcher": "srun", "max_ranks": 8, "max_nodes": 2},
            "environment": {"added": {"OMPI_MCA_pml_ucx_tls": "any"}}}
IGNORED = "ignored: nothing reads the hint cb_nodez (did you mean cb_nodes?); short: 1 ms"


@pytest.fixture
def run_of(tmp_path):
    def write(cases, **record):
        return write_run(tmp_path / "my run", cases, **{**MANIFEST, **record})
    return write


def grid(times, **axes):
    """A case for each combination. `times` gives its launches, or the columns of a failure."""
    cases = []
    for values in itertools.product(*axes.values()):
        columns = dict(zip(axes, values))
        outcome = times(**columns)
        cases.append(case([], **columns, **outcome) if isinstance(outcome, dict)
                     else case(outcome, **columns))
    return cases


def answers_of(folder, *flags):
    return json.loads(bench("compare", folder, "--json", *flags).stdout)


def line(answers, topic):
    return " ".join(line["text"] for line in answers["lines"] if line["topic"] == topic)


def axis_of(answers, name):
    [found] = [axis for axis in answers["axes"] if axis["axis"] == name]
    return found


def decided(answers, name, *keys):
    return tuple(axis_of(answers, name)[key] for key in ("decision", "best", *keys))


def failure_of(answers, *keys):
    [failure] = answers["failures"]
    return tuple(failure[key] for key in ("status", "settings", "failed", "cases", *keys))


def tags(verdict):
    return {(caveat["tag"], caveat["subject"]) for caveat in verdict["caveats"]}


def crash(rank=0):
    return {"status": "crash", "reason": f"SIGSEGV on rank {rank} in vulcan_write_all"}


def test_the_answers_of_a_run_with_three_questions(run_of):
    rng = random.Random(1)
    sizes = {"1000x1000": 4 * MIB, "100000x20000": 7 * GIB, "100000x30000": 11 * GIB}

    def times(api, io, pml, target, shape):
        if io == "ompio" and api == "hdf5" and shape == "100000x30000":
            return crash(rng.randrange(4))
        return noisy(rng, sizes[shape] / GIB * (1 + (io == "ompio")) * (1 + 2 * (target == "disk"))
                     * (1.15 if pml == "ucx" else 1), 4)
    cases = grid(times, api=["mpiio", "hdf5"], io=["ompio", "romio"], pml=["ob1", "ucx"],
                 target=["disk", "tmp"], shape=list(sizes))
    for columns in cases:
        columns.update(bytes=sizes[columns["shape"]], nodes_used=2)
    folder = run_of(cases, config={"pass_budget": "1s"},
                    file_systems={"disk": {"free_bytes": 500 * GIB, "shared": True}})
    answers = answers_of(folder)
    assert failure_of(answers, "bytes") == ("crash", "api=hdf5 and io=ompio", 4, 4, 11 * GIB)
    assert re.search("from 11.0 GiB.* 5.50 GiB.* up to 7.00 GiB", line(answers, "failures"))
    assert decided(answers, "io", "failing", "verdict") == ("use", "io=romio", "ompio", "faster")
    assert "failed in 4 cases" in line(answers, "io")
    assert decided(answers, "target") == ("use", "target=tmp")
    assert "failed" not in line(answers, "api"), "the crash is ompio's"
    assert "disk has room for 500 GiB" in line(answers, "capacity")
    assert "export OMPI_MCA_io=romio321\n" in answers["settings"]
    rounds = max(axis["rounds_advised"] or 0 for axis in answers["axes"] if axis["axis"] != "shape")
    assert answers["command"].startswith(
        f"srun -N 2 -n 8 bench --resume '{folder}' --set rounds={rounds} --set pass_budget=")
    for width, env in (120, {"COLUMNS": ""}), (60, {"COLUMNS": "60"}):
        shown = bench("compare", folder, env=env).stdout.splitlines()
        assert "export OMPI_MCA_io=romio321" in shown and shown[-1] == answers["command"]
        assert width - 15 < max(map(len, shown[:-1])) <= width


def test_a_one_rank_probe_names_its_crash_once_and_sets_no_capacity(run_of):
    cases = grid(lambda io, target: steady(1 + (target == "disk")), io=["ompio", "romio"],
                 target=["disk", "tmp"])
    for target, function in ("disk", "vulcan_write_all"), ("tmp", "free"):
        probe = {"ranks": 1, "shape": "3x3", "bytes": 3 * GIB, "target": target}
        cases += [case([], io="ompio", fcoll="vulcan", failed_in=function, **probe, **crash()),
                  case(steady(1, 3), io="romio", **probe)]
    cases[0]["fcoll"] = cases[1]["fcoll"] = "default"
    answers = answers_of(run_of(cases))
    assert failure_of(answers, "case", "reason") == (
        "crash", "io=ompio", 2, 2, "c0000000000000004", crash()["reason"])
    [told] = [each for each in answers["lines"] if each["detail"]]
    assert re.search("3.00 GiB on one rank.* 64.0 MiB", told["text"])
    assert f"c0000000000000004: {crash()['reason']}" in told["detail"]
    assert "Use tmp" in line(answers, "target") and "failed" not in line(answers, "target")
    assert [target["write_mib_s"] for target in answers["targets"]] == pytest.approx([32, 64], 0.01)
    assert not line(answers, "no verdict")


def test_a_failure_counts_against_one_choice_only(run_of):
    folder = run_of(grid(lambda io, target: crash() if (io, target) == ("ompio", "tmp")
                         else steady(1 + (target == "disk")),
                         io=["ompio", "romio"], target=["disk", "tmp"]))
    assert [(axis["best"], axis["decision"], axis["failing"], tags(axis))
            for axis in answers_of(folder)["axes"]] == [
        ("io=romio", "use", "ompio", set()), ("target=tmp", "use", None, set())]


def test_capacity_is_that_of_plain_data_on_storage(run_of):
    folder = run_of([case(steady(4)), case(steady(1), sync="false"),
                     case(steady(2), filter="zstd:3", file_bytes=MIB)])
    answers = answers_of(folder)
    assert answers["targets"][0]["write_mib_s"] == pytest.approx(16, 0.01)
    assert "64.0 MiB at 16.0 MiB/s" in line(answers, "capacity")


def test_the_script_does_not_join_two_winners_that_are_a_poor_pair(run_of):
    seconds = {"romio": {"ob1": 1, "ucx": 1.5}, "ompio": {"ob1": 10, "ucx": 2}}
    answers = answers_of(run_of(grid(lambda io, pml: steady(seconds[io][pml]),
                                     io=["ompio", "romio"], pml=["ob1", "ucx"])))
    assert decided(answers, "pml", "speedup") == ("use", "pml=ob1", pytest.approx(1.5))
    assert answers["settings"] == "export OMPI_MCA_io=romio321\nexport OMPI_MCA_pml=ob1\n"
    assert [axis["given"] for axis in answers["axes"]] == [None, "io=romio"]


@pytest.mark.parametrize("axis, good, poor, caveat", [
    ("pml", "ucx", "ob1", ""), ("target", "a", "b", " (with target=a)"),
    ("access", "independent", "collective", " (with access=independent)")])
def test_an_early_winner_gives_way_to_a_better_pair(run_of, axis, good, poor, caveat):
    seconds = {"romio": {good: 2, poor: 2}, "ompio": {good: 1, poor: 20}}
    folder = run_of(grid(lambda io, **other: steady(seconds[io][other[axis]]),
                         io=["ompio", "romio"], **{axis: [poor, good]}))
    answers = answers_of(folder)
    assert decided(answers, "io", "given", "speedup") == (
        "use", "io=ompio", f"{axis}={good}", pytest.approx(2))
    assert re.match(f"With {axis}={good}.* {axis}={poor}, romio is 10.0", line(answers, "io"))
    assert decided(answers, axis, "given") == ("use", f"{axis}={good}", "io=ompio")
    heading, first, *_ = bench("compare", folder, "--shell").stdout.splitlines()
    assert heading.endswith(f"best{caveat}.") and first == "export OMPI_MCA_io=ompio"


def test_an_unstable_case_has_failed(run_of):
    answers = answers_of(run_of([case(steady(2), io="ompio"),
                                 case(steady(1), io="romio", warnings="unstable: passed alone")]))
    assert [(each["status"], each["settings"]) for each in answers["failures"]] == [
        ("unstable", "io=romio")]
    assert decided(answers, "io", "failing") == ("use", "io=ompio", "romio")


@pytest.mark.parametrize("verified", ["yes", "weak", "no"])
def test_data_is_called_verified_only_if_all_of_it_was(run_of, verified):
    folder = run_of([case(steady(1), shape=1), case(steady(1), shape=2, verified=verified)])
    said = line(answers_of(folder), "failures")
    assert "verified" in said and ("not" in said.split()) == (verified != "yes")


def test_a_winner_that_leaks_says_so(run_of):
    folder = run_of([case(steady(2), io="ompio"),
                     case(steady(1), io="romio", warnings="leak: 35 B in each pass")])
    assert tags(axis_of(answers_of(folder), "io")) == {("leak", "romio")}
    assert "For your job script (1 case leaked):" in bench("compare", folder).stdout


@pytest.mark.parametrize("late", [[1], [2, 3]])
def test_wrong_data_is_worse_than_any_other_failure(run_of, late):
    def times(io, shape):
        if (io, shape) == ("romio", 1):
            return {"status": "corrupt", "reason": "3 wrong"}
        if io == "ompio" and shape in late:
            return {"status": "timeout", "reason": "slow"}
        return steady(1 + (io == "ompio"))
    answers = answers_of(run_of(grid(times, io=["ompio", "romio"], shape=[1, 2, 3, 4])))
    assert decided(answers, "io", "failing") == ("use", "io=ompio", "romio")
    assert "romio gave wrong data" in line(answers, "io")
    assert (("failures", None) in tags(axis_of(answers, "io"))) == (late != [1])


def test_a_target_in_memory_is_not_advised_for_a_rivals_failure(run_of):
    folder = run_of([case([], target="lustre", **crash()),
                     case(steady(1), target="shm", fs_type="tmpfs")])
    verdict = axis_of(answers_of(folder), "target")
    assert (verdict["decision"], verdict["failing"]) == ("trade", "lustre")


@pytest.mark.parametrize("overall", [0.99, 1.01])
def test_a_draw_does_not_hide_a_scenario_with_a_clear_winner(run_of, overall):
    folder = run_of(grid(lambda io, shape: steady(
        1 if io == "ompio" else 0.5 if shape == 7 else overall * 2 ** (1 / 40), 3),
        io=["ompio", "romio"], shape=range(1, 41)))
    assert "shape=7, romio is 2.00" in line(answers_of(folder), "io")


def test_a_draw_names_the_failures_of_both_sides(run_of):
    folder = run_of(grid(lambda io, shape: crash() if (io, shape) in (("ompio", 1), ("romio", 2))
                         else steady(1), io=["ompio", "romio"], shape=[1, 2, 3]))
    advice = line(answers_of(folder), "io")
    assert "ompio failed in 1 case" in advice and "romio failed in 1 case" in advice


@pytest.mark.parametrize("seconds, rounds, more", [
    (0.1, 6, ""), (1.5, 2, ""), (1.5, 3, "--set pass_budget=2s --set stop_when_clear=false")])
def test_more_rounds_spare_the_giants_that_decide_nothing(run_of, seconds, rounds, more):
    launches = [[seconds * (1 + 0.2 * (-1)**number)] for number in range(rounds)]
    folder = run_of([case(launches, pml="ob1"), case(launches, pml="ucx"),
                     case(steady(60, 3), pml="ob1", shape=9)],
                    config={"rounds": 6, "pass_budget": "0.5s", "stop_when_clear": True})
    assert answers_of(folder)["command"].split("rounds=")[1].partition(" ")[2] == more


def test_a_folder_of_tune_is_not_offered_for_resuming(run_of):
    folder = run_of([case(steady(1, 2), io=io) for io in ("ompio", "romio")], made_by="tune")
    assert answers_of(folder)["command"] is None


def test_the_answers_open_with_the_warning_of_one_rank(run_of):
    folder = run_of([case(steady(1), ranks=1), case([], status="skipped", reason="needs 2 CPUs")],
                    allocation={"launcher": "srun", "max_ranks": 1, "max_nodes": 1})
    first = answers_of(folder)["lines"][0]["text"]
    assert "compares nothing collective" in first and "srun -N 2 -n 8" in first


def test_the_script_sets_the_winners_and_what_they_needed(run_of):
    folder = run_of(grid(
        lambda pml, mca, bind: steady((2 if pml == "ob1" else 1) * (1 if mca else 2)),
        pml=["ob1", "ucx"], mca=["", "a=$(it's)"], bind=["none", "core"]))
    script = bench("compare", folder, "--shell").stdout
    shown = subprocess.run(["sh", "-c", script + "env"], env={}, capture_output=True, text=True)
    assert sorted(entry for entry in shown.stdout.splitlines() if entry.startswith("OMPI")) == [
        "OMPI_MCA_a=$(it's)", "OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any"]
    answers = answers_of(folder)
    assert line(answers, "bind").startswith("Either will do") and "bind each" not in script
    assert line(answers, "mca.a").startswith("Use mca.a=$(it's)")
    assert "one node" in line(answers, "pml") and answers["command"] is None


def test_a_winner_that_fails_is_not_recommended_in_silence(run_of):
    folder = run_of(grid(
        lambda io, shape: crash() if shape == 3 else steady(1 + (io == "ompio")),
        io=["ompio", "romio"], shape=[1, 2, 3]))
    assert "1 case failed even so" in bench("compare", folder, "--shell").stdout


def test_a_faster_setting_that_fails_ranks_last(run_of):
    folder = run_of(grid(lambda io, shape: crash() if (io, shape) == ("romio", 3)
                         else steady(1 + (io == "ompio")), io=["ompio", "romio"], shape=[1, 2, 3]))
    rows = rows_of("compare", folder, "--by", "io", "--overall")
    assert [(row["io"], row["verdict"], row["workloads"], row["failures"]) for row in rows] == [
        ("ompio", "baseline", "3", "0"), ("romio", "faster", "2", "1")]
    answers = answers_of(folder)
    assert decided(answers, "io", "failing", "speedup") == ("use", "io=ompio", "romio", 0.5)
    assert "romio is 2.00" in line(answers, "io")


def test_a_failure_without_a_partner_is_no_part_of_a_verdict(run_of):
    folder = run_of([case(steady(2), pml="ob1"), case(steady(1), pml="ucx"),
                     case([], pml="ob1", ranks=1, **crash())])
    assert line(answers_of(folder), "failures") and "fail" not in line(answers_of(folder), "pml")
    assert not line(answers_of(folder), "one rank")
    assert "collective" in line(answers_of(folder, "--where", "ranks=1"), "one rank")


def test_a_failure_may_follow_the_size_of_a_ranks_part(run_of):
    folder = run_of([
        case([], ranks=ranks, shape=gib, bytes=gib * GIB, **crash()) if gib / ranks > 2
        else case(steady(gib), ranks=ranks, shape=gib, bytes=gib * GIB)
        for ranks in (1, 4) for gib in (1, 3, 8, 12)])
    answers = answers_of(folder)
    assert failure_of(answers, "bytes")[2:] == (4, 4, 3 * GIB)
    assert re.search("from 3.00 GiB a rank.* 2.00 GiB", line(answers, "failures"))


@pytest.mark.parametrize("romio, words, command", [
    ({"launches": steady(0.5, 2)}, "Cannot tell: romio is 2.00 times as fast as ompio so far", 12),
    ({"launches": [], "status": "skipped", "reason": "no ROMIO"},
     "Cannot tell. Nothing ran with io=romio (no ROMIO)", None),
])
def test_what_cannot_be_decided_is_declined(run_of, romio, words, command):
    folder = run_of([case(steady(1, 2), io="ompio"), {**case([], io="romio"), **romio}])
    answers = answers_of(folder)
    assert line(answers, "io").startswith(words) and answers["settings"] is None
    assert answers["command"] == (
        command and f"srun -N 2 -n 8 bench --resume '{folder}' --set rounds={command}")
    assert "1 unclear result" in closing("compare", folder, "--fail-unclear", code=1)


def test_overall_ranks_combinations_and_names_what_the_winner_depends_on(run_of):
    speed = {("romio", "cols"): 8, ("romio", "rows"): 0.5}
    folder = run_of(grid(
        lambda io, pml, decomp, shape: steady(
            shape / speed.get((io, decomp), 1) / (1.5 if pml == "ucx" else 1)),
        io=["ompio", "romio"], pml=["ob1", "ucx"], decomp=["rows", "cols"], shape=[1, 100]))
    call = "compare", folder, "--by", "io,pml", "--overall"
    rows = rows_of(*call)
    assert list(rows[0])[:9] == ["io", "pml", "speedup", "speedup_lo", "speedup_hi", "verdict",
                                 "worst_speedup", "workloads", "failures"]
    assert [(row["io"], row["pml"], row["depends_on"]) for row in rows] == [
        ("romio", "ucx", "decomp"), ("romio", "ob1", "decomp"), ("ompio", "ucx", ""),
        ("ompio", "ob1", "")]
    assert [float(row["speedup"]) for row in rows] == pytest.approx([3, 2, 1.5, 1])
    assert [float(row["worst_speedup"]) for row in rows] == pytest.approx([0.75, 0.5, 1.5, 1])
    assert float(rows_of(*call, "--baseline", "io=romio,ob1")[0]["speedup"]) == pytest.approx(1.5)
    verdict = json.loads(bench(*call, "--json").stdout)
    assert (verdict["best"], verdict["depends_on"]) == ("io=romio pml=ucx", "decomp")
    assert "decomp=rows, ompio/ucx is 2.00" in verdict["advice"]
    assert "export OMPI_MCA_pml=ucx" in bench(*call).stdout.splitlines()


def test_overall_leaves_out_what_an_axis_does_not_apply_to(run_of):
    folder = run_of([case(steady(9), api="posix"), case(steady(2), io="ompio", fcoll="vulcan"),
                     case(steady(1), io="romio"), case(steady(9, 1), io="romio", shape=2),
                     case(steady(1, 1), io="ompio", fcoll="vulcan", shape=2)])
    call = "compare", folder, "--by", "io,fcoll", "--overall"
    assert [(row["io"], row["speedup"]) for row in rows_of(*call)] == [
        ("romio", "2"), ("ompio", "1")]
    shown = " ".join(bench(*call).stdout.split())
    assert "1 combination without a scenario in common" in shown
    assert "Left out: 1 scenario" in shown and "needs 3 rounds" in shown


def test_one_key_of_a_mapping_is_an_axis(run_of):
    folder = run_of([case(steady(seconds * size), io="romio",
                          hints=f"cb_buffer_size={size}{nodes}")
                     for size in (1, 2)
                     for nodes, seconds in (("", 4), (";cb_nodes=2", 2), (";cb_nodes=4", 1))])
    by = "compare", folder, "--by", "hints.cb_nodes"
    assert [(row["axis"], row["baseline"], row["value"], row["speedup"]) for row in rows_of(
        *by, "--where", "hints.cb_buffer_size=2")] == [
            ("hints.cb_nodes", "(none)", "2", "2"), ("hints.cb_nodes", "(none)", "4", "4")]
    assert [(row["hints.cb_nodes"], row["workloads"]) for row in rows_of(
        *by, "--overall", "--where", "hints.cb_nodes=(none),4")] == [("4", "2"), ("", "2")]
    assert len(rows_of("compare", folder, "--by", "hints.cb_nodes,hints.cb_buffer_size",
                       "--overall")) == 6
    assert "hints.cb_nodez does not vary" in bench(
        "compare", folder, "--by", "hints.cb_nodez", code=1).stderr


def test_every_verdict_about_an_ignored_setting_warns_and_none_advises_it(run_of):
    folder = run_of([case(steady(2), io="romio"),
                     case(steady(1), io="romio", hints="cb_nodez=2", warnings=IGNORED)])
    for flags in [], ["--by", "hints"], ["--by", "hints", "--overall"]:
        shown = " ".join(bench("compare", folder, *flags).stdout.split())
        assert "(did you mean cb_nodes?)." in shown and "Keep the default" in shown
        assert not any(advice in shown for advice in ("Use ", "export"))
    assert "did you mean" in rows_of("compare", folder, "--by", "hints")[0]["note"]


def test_verdicts_on_filters_give_the_ratio_and_the_plugin(run_of):
    folder = run_of([case(steady(seconds), api="hdf5", filter=name, file_bytes=mib * MIB)
                     for name, seconds, mib in (("none", 1, 64), ("zlib", 9, 16), ("lzf", 2, 32))])
    assert [row["ratio"] for row in rows_of("compare", folder, "--by", "filter")] == ["4", "2"]
    for flags in [], ["--by", "filter"], ["--by", "filter", "--overall"]:
        shown = " ".join(bench("compare", folder, *flags).stdout.split())
        assert "2.00 with filter=lzf" in shown and "Generated data" in shown
        assert "plugin for lzf." in shown


def test_a_verdict_says_what_else_sets_its_sides_apart(run_of):
    folder = run_of([case(steady(2), target="lustre", env="A=1"),
                     case(steady(1), target="shm", fs_type="tmpfs", files_used="per-node")])
    verdict = axis_of(answers_of(folder), "target")
    assert verdict["decision"] == "trade" and tags(verdict) == {
        ("also differ", None), ("in memory", "shm"), ("per-node", "shm"), ("page cache", "shm")}


def test_a_run_ends_with_its_answers_and_leaves_a_script(workspace):
    run = workspace.run({"shape": "64x64", "access": ["collective", "independent"]})
    answers = bench("compare", run.folder).stdout
    assert "an interval needs 3 rounds" in " ".join(answers.split())
    assert run.done.stdout.endswith(answers)
    assert (run.folder / "settings.sh").read_text() == bench(
        "compare", run.folder, "--shell").stdout
    bench(*shlex.split(answers.splitlines()[-1])[1:])
    assert run.row(access="collective")["rounds"] == "12"


@pytest.mark.parametrize("flags, code, message", [
    (["--by", "io,pml"], 2, "only with --overall"),
    (["--overall"], 2, "Axes that vary: io"),
    (["--fail-slower", "10%"], 2, "give --by AXIS"),
    (["--by", "io,io", "--overall"], 2, "io is named twice"),
    (["--by", "io.x"], 2, "io has no keys"),
    (["--by", "io,pml", "--overall", "--baseline", "ompio"], 2, "a value for each of io,pml"),
    (["--by", "io", "--overall", "--fail-slower", "10%"], 2, "does not go with --overall"),
    (["--by", "pml", "--overall"], 1, "pml does not vary"),
    (["--json", "--shell"], 2, "only one of"),
])
def test_wrong_calls_name_the_cause(run_of, flags, code, message):
    folder = run_of([case(steady(1), io="ompio"), case(steady(1), io="romio")])
    assert message in bench("compare", folder, *flags, code=code).stderr


def test_pieces_are_ranked_by_their_total_time(run_of):
    """The geometric means are equal, and the middle chunk reads both in a fifth of the time."""
    seconds = {"1x9x9": (100, 1), "9x1x1": (1, 100), "3x3x3": (10, 10)}
    folder = run_of([case(steady(time), kernel="read", chunk=chunk, piece=piece)
                     for chunk, times in seconds.items()
                     for piece, time in zip(("*x1x1", "1x*x*"), times)])
    best = rows_of("compare", folder, "--by", "chunk", "--overall")[0]
    assert (best["chunk"], best["verdict"], best["depends_on"]) == ("3x3x3", "faster", "piece")
    assert float(best["speedup"]) == pytest.approx(101 / 20)
    assert float(best["worst_speedup"]) == pytest.approx(0.1)
