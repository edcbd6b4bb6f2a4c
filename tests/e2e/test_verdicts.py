"""A question has one verdict, whoever tells it; and no verdict advises what is unsafe."""
import itertools
import json
import random
import re

import pytest

from harness import bench
from synthetic import GIB, MIB, case, noisy, steady, write_run
from test_answers import MANIFEST, answers_of, axis_of, crash, grid, line, tags

pytestmark = pytest.mark.stack_independent

PER_NODE = {"files_used": "per-node", "nodes_used": 2}


@pytest.fixture
def run_of(tmp_path):
    numbers = itertools.count()
    return lambda cases: write_run(tmp_path / f"run{next(numbers)}", cases, **MANIFEST)


def verdict_on(folder, axis):
    """That of the answers, which both forms of --by must repeat."""
    verdict = axis_of(answers_of(folder), axis)
    for flags in [], ["--overall"]:
        again = answers_of(folder, "--by", axis, *flags)
        assert all(again[key] == verdict[key] for key in verdict if key != "ranking")
    return verdict


def commands(script):
    return [text for text in script.splitlines() if not text.startswith("#")]


def test_a_file_for_each_node_is_the_scope_and_is_not_pooled(run_of):
    local = [case(steady(seconds), io=io, **PER_NODE)
             for io, seconds in (("ompio", 8), ("romio", 1))]
    shared = [case(steady(seconds), io=io, target="scratch", nodes_used=2)
              for io, seconds in (("ompio", 1), ("romio", 2))]
    probe = [case(steady(1), io=io, ranks=1) for io in ("ompio", "romio")]
    verdict = verdict_on(run_of(local + probe), "io")
    assert verdict["speedup"] == pytest.approx(8)
    assert [(each["tag"], each["left_out"]) for each in verdict["caveats"]] == [
        ("per-node", 0), ("one rank", 1)]
    verdict = verdict_on(run_of(local + shared), "io")
    assert (verdict["best"], verdict["speedup"]) == ("io=ompio", pytest.approx(2))
    assert [(each["tag"], each["left_out"]) for each in verdict["caveats"]] == [("per-node", 1)]


def test_the_verdict_on_a_pml_names_the_transports(run_of):
    folder = run_of([case(steady(seconds), pml=pml, transport_used=used, nodes_used=2)
                     for pml, used, seconds in (("ob1", "tcp", 2), ("ucx", "rc_verbs", 1))])
    [caveat] = verdict_on(folder, "pml")["caveats"]
    assert caveat["tag"] == "transport" and "ucx used rc_verbs and ob1 used tcp" in caveat["text"]


def test_a_cache_wins_neither_the_target_nor_the_plan(run_of):
    folder = run_of([
        case(steady(1), kernel="read", target="gpfs", warnings="cached: GPFS keeps data"),
        case(steady(4), kernel="read", target="lustre")])
    verdict = verdict_on(folder, "target")
    assert (verdict["best"], tags(verdict)) == ("target=lustre", {("page cache", "gpfs")})
    plan = json.loads(bench("plan", folder, "--size", "64MiB", "--json").stdout)
    assert [advice["target"] for advice in plan["advice"]] == ["lustre"]


@pytest.mark.parametrize("usual", ["default", "ob1"])
@pytest.mark.parametrize("gain, decision", [(1.07, "keep"), (1.105, "keep"), (1.2, "use")])
def test_the_default_is_left_only_for_a_sure_gain_that_matters(run_of, usual, gain, decision):
    folder = run_of([case(steady(gain), pml=usual), case(steady(1), pml="ucx")])
    verdict = verdict_on(folder, "pml")
    assert (verdict["decision"], verdict["verdict"]) == (decision, "faster")
    assert f"{verdict['speedup']:.2f} times as fast" in verdict["advice"]
    assert bool(commands(bench("compare", folder, "--shell").stdout)) == (decision == "use")


def test_beating_a_third_setting_is_no_reason_to_switch_the_mpi_io(run_of):
    folder = run_of(grid(lambda io, pml: steady(1 + (pml == "ucx") + 0.02 * (io == "ompio")),
                         io=["ompio", "romio"], pml=["ob1", "ucx"]))
    told = bench("compare", folder, "--by", "io,pml", "--overall").stdout
    assert "romio/ob1" in told and "OMPI_MCA_io" not in told


def test_nor_is_it_a_reason_to_name_one_of_two_equal_components(run_of):
    folder = run_of(grid(lambda io, pml: steady(1 + (io == "ompio") + 0.02 * (pml == "ob1")),
                         io=["ompio", "romio"], pml=["ob1", "ucx"]))
    told = bench("compare", folder, "--by", "io,pml", "--overall").stdout
    assert "romio/ob1" in told and "OMPI_MCA_pml" not in told


def test_a_transport_that_ucx_did_not_use_is_not_advised(run_of):
    folder = run_of([case(steady(3), env="UCX_TLS=tcp"), case(
        steady(1), env="UCX_TLS=rc,sm", warnings="component: rc was not used")])
    script = bench("compare", folder, "--shell").stdout
    assert "was not used" in script and "rc,sm" not in "".join(commands(script))


@pytest.mark.parametrize("flags", [[], ["--best"]])
def test_wrong_data_trips_the_gate_also_in_the_baseline(run_of, flags):
    folder = run_of([case(steady(1), io="ompio", status="corrupt"), case(steady(1), io="romio")])
    assert "corrupt" in bench("compare", folder, "--by", "io", *flags, "--fail-slower", "10%",
                              code=1).stdout


@pytest.mark.parametrize("axis, usual, faster, tag", [
    ("sync", "true", "false", "no sync"), ("quantize", "none", "bitround:9", "lossy"),
    ("files", "auto", "per-rank", "many files"), ("filter", "none", "zstd:3", "compressed")])
def test_what_gives_something_up_is_a_trade(run_of, axis, usual, faster, tag):
    folder = run_of([case(steady(3), **{axis: usual}), case(steady(1), **{axis: faster})])
    verdict = verdict_on(folder, axis)
    assert (verdict["decision"], verdict["recommended"]) == ("trade", False)
    assert (tag, f"{axis}={faster}") in tags(verdict) and "3.00 times" in verdict["advice"]


def test_an_unrelated_leak_counts_against_nothing(run_of):
    cases = grid(lambda filter, target: steady((1 + (filter != "none")) * (1 + (target == "disk"))),
                 filter=["none", "zlib"], target=["disk", "tmp"])
    folder = run_of(cases + [
        case(steady(1), kernel="churn", filter="none", target=target, status="leak", bytes=0)
        for target in ("disk", "tmp")])
    assert [each["status"] for each in answers_of(folder)["failures"]] == ["leak"]
    for axis, best in ("filter", "none"), ("target", "tmp"):
        verdict = verdict_on(folder, axis)
        assert (verdict["best"], verdict["decision"]) == (f"{axis}={best}", "use")
        assert not re.search("fail|leak", verdict["advice"])
        assert {row["failures"] for row in verdict["ranking"]} == {0}


def test_the_limit_of_a_stonewall_is_no_size(run_of):
    wall = {"records": 100000, "stonewall": "1s", "shape": "256x256"}
    folder = run_of([case([], io="ompio", bytes=24 * GIB, **wall, **crash()),
                     case(steady(1), io="romio", bytes=238 * MIB, **wall)])
    samples = (folder / "samples.csv").read_text().splitlines()
    (folder / "samples.csv").write_text("".join(
        f"{row},{238 * MIB if number else 'bytes'}\n" for number, row in enumerate(samples)))
    told = line(answers_of(folder), "failures")
    assert "io=ompio" in told and "iB" not in told


def test_a_size_is_named_only_where_several_ran(run_of):
    small, large = ([case([], io="ompio", shape=size, bytes=size, **crash()),
                     case(steady(1), io="romio", shape=size, bytes=size)] for size in (MIB, GIB))
    assert "MiB" not in line(answers_of(run_of(small)), "failures")
    assert "already at 1.00 MiB" in line(answers_of(run_of(small + large)), "failures")


def test_an_old_folder_gives_the_failing_function_in_its_reason(run_of):
    folder = run_of([
        case([], io="ompio", decomp=decomp, status="crash", reason=f"{how} (timed phase, rank 1)")
        for decomp, how in (("rows", "SIGSEGV in H5D__read"), ("cols", "SIGBUS in H5D__read"),
                            ("grid", "SIGSEGV in H5F__read"))] + [case(steady(1), decomp="2x1")])
    assert [each["failed"] for each in answers_of(folder)["failures"]] == [2, 1]


def test_no_caveat_is_said_twice_and_one_value_gets_one_sentence(run_of):
    folder = run_of([case(steady(2), api="mpiio"), case(steady(2.01), api="pnetcdf")])
    assert verdict_on(folder, "api")["advice"].count("format or layout") == 1
    folder = run_of([case(steady(3)), case(steady(1), sync="false", warnings="leak: 35 B")])
    verdict = verdict_on(folder, "sync")
    assert len(verdict["caveats"]) > 1 and verdict["advice"].count("With sync=false") == 1


def test_the_capacity_is_what_a_pool_or_quota_leaves(tmp_path):
    folder = write_run(tmp_path / "run", [case(steady(1))], file_systems={"tmp": {
        "type": "lustre", "free_bytes": 999 * GIB, "usable_bytes": 100 * GIB,
        "limited_by": "the pool flash"}})
    answers = answers_of(folder)
    [target] = answers["targets"]
    assert target["capacity_bytes"] == pytest.approx(100 * GIB)
    assert target["limited_by"] == "the pool flash"
    assert re.search("100 GiB.* pool flash", line(answers, "capacity"))


def test_the_gates_on_pairs_follow_the_verdict(run_of):
    def cases(seconds, **columns):
        return [case([[seconds * (1 + 0.2 * (-1)**(shape + number))] for number in range(4)],
                     shape=shape, **columns) for shape in range(1, 21)]
    old, new = run_of(cases(1)), run_of(cases(1.25))
    for flags, code in (["--fail-unclear"], 0), (["--fail-slower", "10%"], 1):
        answer = json.loads(
            bench("compare", old, new, "--json", "--drift", "1%", *flags, code=code).stdout)
        assert {pair["verdict"] for pair in answer["pairs"]} == {"unclear"}
        assert answer["decision"] == "slower"
        assert answer["gate"]["checks"][-1]["message"] == answer["advice"]
    # The one pair is clear, but whether it gains enough is not.
    folder = run_of([case(steady(1.105), pml="default"), case(steady(1), pml="ucx")])
    for flags in [], ["--by", "pml"]:
        bench("compare", folder, "--fail-unclear", *flags, code=1)


def test_the_next_best_safe_setting_is_advised_and_the_faster_one_is_named(run_of):
    seconds = {"default": 10, "dynamic": 5, "two_phase": 1}
    folder = run_of([*grid(lambda io, fcoll: steady(seconds[fcoll]), io=["ompio"], fcoll=seconds),
                     case(steady(12), io="romio")])
    verdict = verdict_on(folder, "fcoll")
    assert (verdict["best"], tags(verdict)) == ("fcoll=dynamic", {("unsafe", "fcoll=two_phase")})
    assert "5.00 times as fast" in verdict["caveats"][0]["text"]
    assert verdict_on(folder, "io")["speedup"] < 2, "two_phase must not win for ompio"
    for flags in [], ["--by", "fcoll", "--overall"], ["--by", "io,fcoll", "--overall"]:
        script = bench("compare", folder, "--shell", *flags).stdout
        assert commands(script) == ["export OMPI_MCA_io=ompio", "export OMPI_MCA_fcoll=dynamic"]
        check = answers_of(folder, *flags)["check"]
        assert check["outcome"] == "unchecked" and f"# {check['text']}" in script
    best = answers_of(folder, "--by", "io", "--best")
    assert [pair["baseline_tunables"] for pair in best["pairs"]] == ["fcoll=dynamic"]
    assert "two_phase" in best["advice"] and best["check"]["outcome"] == "unchecked"


def test_a_refusal_names_the_setting_that_is_to_blame(run_of):
    folder = run_of([case(steady(1), io="ompio", fcoll="two_phase"), case(steady(2), io="romio")])
    verdict = verdict_on(folder, "io")
    assert verdict["best"] == "io=romio" and "with fcoll=two_phase" in verdict["caveats"][0]["text"]


def test_one_refused_scenario_does_not_void_a_safe_value(run_of):
    folder = run_of(grid(
        lambda access, fcoll: {"status": "corrupt"} if (access, fcoll) == ("aggregate", "default")
        else steady(1 + (access == "collective")),
        access=["collective", "aggregate"], fcoll=["default", "dynamic", "two_phase"]))
    verdict = verdict_on(folder, "access")
    assert (verdict["best"], verdict["decision"]) == ("access=collective", "keep")


@pytest.mark.parametrize("cases", [
    [case([], fcoll="default", **crash()), case(steady(1), fcoll="two_phase")],
    [case(steady(2), fcoll="two_phase", pml="ob1"), case(steady(1), fcoll="two_phase", pml="ucx")],
    [case(steady(2), io="ompio"), case(steady(1), io="ompio", mca="io_ompio_num_aggregators=2")],
    grid(lambda io, access: {"status": "corrupt"} if (io, access) == ("romio", "collective")
         else steady(1 + (io == "ompio")),
         io=["default", "romio"], access=["collective", "independent"]),
])
def test_an_unsafe_setting_leaves_by_no_other_way(run_of, cases):
    folder = run_of(cases)
    script = bench("compare", folder, "--shell").stdout
    assert script.startswith("# bench found no setting") and not commands(script)


AXES = {"io": ["ompio", "romio"], "pml": ["default", "ob1", "ucx"], "target": ["scratch", "tmp"],
        "fcoll": ["default", "dynamic", "two_phase"], "sync": ["true", "false"],
        "filter": ["none", "zlib"], "kernel": ["write", "read"], "decomp": ["rows", "cols"]}
MISHAPS = [crash(), {"status": "corrupt", "reason": "3 wrong"}, {"status": "timeout"},
           {"status": "skipped", "reason": "not here"}, {"warnings": "unstable: passed alone"},
           {"warnings": "leak: 35 B"}, {"warnings": "cached: 90% stayed in memory"}]


def random_runs(rng, top):
    """One to three runs of a random matrix, whose values and pairs of values have random speeds."""
    axes = {name: AXES[name] for name in rng.sample(sorted(AXES), rng.randint(1, 3))}
    speeds = {}
    local = rng.choice([{}, {}, PER_NODE, {"fs_type": "tmpfs"}])
    mishaps, rounds = rng.choice([0, 0, 0.1, 0.3]), rng.choice([2, 5, 5, 12])

    def make(values):
        seconds = 1
        for key in *values, values[:2]:
            seconds *= speeds.setdefault(key, rng.choice([1, 1, 1.07, 2, 6]))
        columns = dict(zip(axes, values))
        columns.update(local if columns.get("target", "tmp") == "tmp" else {})
        columns.update(rng.choice(MISHAPS) if rng.random() < mishaps else {})
        times = [] if "status" in columns else noisy(rng, seconds, rounds, shift=0.05)
        return case(times, **columns)
    top.mkdir()
    return [write_run(top / f"run{number}", [make(values) for values in itertools.product(
        *axes.values())], **MANIFEST) for number in range(rng.choice([1, 1, 2, 3]))]


def test_all_who_tell_a_verdict_agree(tmp_path):
    # In place of Python, this hands back the data that the report is drawn from.
    echo = tmp_path / "echo"
    echo.write_text('#!/bin/sh\n[ "$3" = --check ] || exec cat\n')
    echo.chmod(0o755)
    seen = set()
    for seed in range(200):
        rng = random.Random(seed)
        runs = random_runs(rng, tmp_path / str(seed))
        answers = json.loads(
            bench("compare", runs[-1], "--json", "--fail-unclear", code=None).stdout)
        shown = " ".join(bench("compare", runs[-1]).stdout.split())
        script = bench("compare", runs[-1], "--shell").stdout
        report = json.loads(bench("plot", *runs, env={"BENCH_PYTHON": str(echo)}).stdout)
        assert report["answers"] == {key: answers[key] for key in report["answers"]}, seed
        assert commands(script) == commands(answers["settings"] or ""), seed
        assert "two_phase" not in str(commands(script)), seed
        failed = [row for row in report["runs"][-1]["summary"] if "unstable" in row["warning_texts"]
                  or row["status"] not in ("ok", "skipped")]
        assert bool(failed) == bool(answers["failures"]), seed
        assert all(f"Case {each['case']}:" in shown for each in answers["failures"]), seed
        checks = {check["name"]: check for check in answers["gate"]["checks"]}
        captions = {each["result"]["axis"]: each["result"] for each in report["comparisons"]
                    if each["run"] == len(runs) - 1}
        for verdict in answers["axes"]:
            axis, advice, value = verdict["axis"], verdict["advice"], verdict["best"].split("=")[1]
            seen |= {verdict["decision"], *(caveat["tag"] for caveat in verdict["caveats"])}
            assert advice in shown and all(each["text"] in advice for each in verdict["caveats"])
            assert verdict["recommended"] == bool(re.match(
                rf"(Use|With \S+, use) ({axis}=)?{value}\b", advice)), seed
            if axis != "kernel":
                for key in "advice", "best", "decision", "failing", "caveats":
                    assert captions[axis][key] == verdict[key], seed
            if axis not in ("kernel", "decomp"):
                assert f"# {axis}: {advice}\n" in script and checks[axis]["message"] == advice
                assert (checks[axis]["gate"] == "pass") == (
                    verdict["decision"] != "cannot tell" and not verdict["rounds_advised"]), seed
            if axis in ("io", "pml", "fcoll") and verdict["recommended"] and value != "default":
                assert f"\nexport OMPI_MCA_{axis}={value}" in script, seed
        if len(runs) > 1:
            pairs = bench("compare", runs[0], runs[-1], "--json", code=None).stdout
            assert captions.get("run", {}).get("advice") == json.loads(pairs or "{}").get("advice")
    assert seen >= {"use", "keep", "trade", "cannot tell", "withheld", "figure", "unsafe", "leak",
                    "page cache", "per-node", "in memory", "no sync", "depends", "failures"}
