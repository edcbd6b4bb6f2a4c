"""The gates of `bench compare`, their reports, and summaries that have lost rows or columns."""
import json
import random
import xml.etree.ElementTree as ElementTree

import pytest

from harness import bench, read_csv
from synthetic import case, closing, noisy, rows_of, steady, write_run, write_table

pytestmark = pytest.mark.stack_independent

SKIPPED = {"launches": [], "status": "skipped", "reason": "/scratch is not mounted"}


@pytest.mark.parametrize("others", [0, 1])
def test_a_case_that_was_ok_and_is_skipped_trips_the_gate(tmp_path, others):
    rest = [case(steady(1))] * others
    old = write_run(tmp_path / "old", [case(steady(1), target="scratch"), *rest])
    new = write_run(tmp_path / "new", [{**case([], target="scratch"), **SKIPPED}, *rest])
    call = "compare", old, new, "--fail-slower", "10%"
    row = rows_of(*call, code=1)[0]
    assert row["gate"] == "new skip" and "not mounted" in row["note"]
    assert "skipped now" in closing(*call, code=1)
    if others:
        assert "The gate passes" in closing("compare", new, old, "--fail-slower", "10%")


LUSTRE = case(steady(1), target="scratch", fs_type="lustre", stripe_count=4)
CRASH = case([], target="scratch", status="crash", reason="SIGSEGV")
CORRUPT = {**CRASH, "status": "corrupt", "reason": "3 wrong"}
UNSTABLE = case(steady(1), target="scratch", warnings="unstable: passed alone")


@pytest.mark.parametrize("before, after, code, words", [
    ([LUSTRE], [{**case([], target="scratch"), **SKIPPED}], 1, "ok before and skipped now"),
    ([LUSTRE], [case(steady(1), target="scratch", fs_type="ext4")], 1, "ok before and skipped"),
    ([LUSTRE], [{**LUSTRE, "stripe_count": 8}], 0, "The gate "),
    ([], [CRASH], 1, "1 new failure"),
    ([{**CRASH, **SKIPPED}], [CRASH], 1, "1 new failure"),
    ([{**UNSTABLE, "warnings": ""}], [UNSTABLE], 1, "1 new failure"),
    ([UNSTABLE], [CRASH], 1, "1 new failure"),
    ([CRASH], [CORRUPT], 1, "1 new failure"),
    ([CORRUPT], [CORRUPT], 1, "The gate fails: 1 failure"),
    ([CRASH], [CRASH], 0, "The gate passes"),
    ([UNSTABLE], [UNSTABLE], 0, "The gate passes")])
def test_both_gates_see_a_lost_mount_and_every_new_failure(tmp_path, before, after, code, words):
    """As in a real run, a case's id follows its striping."""
    runs = [write_run(tmp_path / f"night{night}", [case(steady(1), stripe_count=""), *(
        {**each, "case": f"c{each.get('stripe_count', 1):016x}"}
        for each in (after if night == 4 else before))]) for night in range(5)]
    for call in ("compare", *runs[3:]), ("history", *runs):
        assert words in closing(*call, "--fail-slower", "10%", code=code)


@pytest.mark.parametrize("columns, flags, code, words", [
    ({}, ["60MiB/s"], 0, "The gate passes: no case is below 60 MiB/s"),
    ({}, ["0.0625 GiB/s", "--where", "label=b"], 0, "The gate passes: no case is below 64 MiB/s"),
    ({}, ["70"], 1, "The gate fails: 1 case below 70 MiB/s"),
    # 64 MiB/s, give or take 1%
    ({}, ["63.8", "--fail-unclear"], 1, "1 unclear result"),
    ({"launches": steady(1, 2)}, ["60"], 0, "1 of 2 may be below 60 MiB/s. Add rounds"),
    ({"launches": steady(1, 2)}, ["60", "--fail-unclear"], 1, "fails: 1 unclear result"),
    ({"warnings": "unstable: passed alone"}, ["60"], 1, "The gate fails: 1 failure"),
    ({"status": "corrupt"}, ["60"], 1, "The gate fails: 1 failure"),
    (SKIPPED, ["60"], 0, "It could not judge 1 more"),
    (SKIPPED, ["60", "--where", "label=a"], 1, "The gate fails"),
])
def test_the_floor(tmp_path, columns, flags, code, words):
    folder = write_run(tmp_path / "run", [{**case(steady(1), label="a"), **columns},
                                          case(steady(0.5), label="b")])
    assert words in closing("compare", folder, "--fail-below", *flags, code=code)


@pytest.mark.parametrize("flags", [[], ["--by", "io"], ["--by", "io", "--overall"]])
@pytest.mark.parametrize("rounds, code", [(2, 1), (6, 0)])
def test_fail_unclear_alone_judges_the_verdicts(tmp_path, flags, rounds, code):
    folder = write_run(tmp_path / "run", [case(steady(1, rounds), io="ompio"),
                                          case(steady(2, rounds), io="romio")])
    report = json.loads(bench("compare", folder, *flags, "--fail-unclear", "--json",
                              code=code).stdout)
    assert report["format"] == 1 and report["gate"]["tripped"] == bool(code)


def test_junit_and_json_tell_the_same_as_the_exit_code(tmp_path):
    label = "<a> & \"b\""
    after = [{"launches": steady(1)}, {"launches": steady(2)}, {"launches": steady(1, 2)},
             {"status": "error", "reason": "\x1b]]> <gone>"}]
    old, new = (write_run(tmp_path / name, [
        {**case(steady(1), shape=number + 1, label=label), **(columns if name == "new" else {})}
        for number, columns in enumerate(after)], inputs={"w.yaml": name})
        for name in ("old", "new"))
    call = "compare", old, new, "--fail-slower", "10%"
    report = json.loads(bench(*call, "--json", "--junit", tmp_path / "j.xml", code=1).stdout)
    assert [check["gate"] for check in report["gate"]["checks"]] == [
        "pass", "regression", "cannot tell", "new failure"]
    assert [list(pair) for pair in report["pairs"]] == [list(row) for row in rows_of(*call, code=1)]
    assert report["changed"] == [{"name": "inputs.w.yaml", "old": "old", "new": "new"}]
    [suite] = ElementTree.parse(tmp_path / "j.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["4", "2", "1"]
    assert [[child.tag for child in test] for test in suite] == [
        [], ["failure"], ["skipped"], ["failure"]]
    assert label in suite[3].get("name") and "]]> <gone>" in suite[3][0].get("message")
    bench("compare", new, "--junit", tmp_path / "j.xml")
    assert ElementTree.parse(tmp_path / "j.xml").getroot()[0].get("failures") == "1"
    assert "no/j.xml" in bench("compare", new, "--junit", tmp_path / "no/j.xml", code=2).stderr


def test_more_rounds_are_not_advised_where_drift_would_defeat_them(tmp_path):
    rng = random.Random(1)
    old, new = (write_run(tmp_path / name, [
        case(noisy(rng, 1, 12), hints=f"a={number:0150}") for number in range(8)])
        for name in ("old", "new"))
    shown = bench("compare", old, new, "--fail-slower", "10%", env={"COLUMNS": ""}).stdout
    assert "drift too much" in shown and "add rounds" not in shown.lower()
    assert max(map(len, shown.splitlines())) <= 120


@pytest.fixture
def whole_run(tmp_path):
    """As bench writes it, the samples have the parameters too, and the journal every case."""
    folder = write_run(tmp_path / "run", [
        case(steady(1), io="ompio", dtype="float32"), case(steady(1), io="romio", dtype="float32"),
        case([], io="romio", dtype="int8", status="crash")])
    summary = {row["case"]: row for row in read_csv(folder / "summary.csv")}
    write_table(folder / "samples.csv", [{**summary[row["case"]], **row}
                                         for row in read_csv(folder / "samples.csv")])
    write_table(folder / "journal.csv", [{"case": name} for name in summary])
    return folder


@pytest.mark.parametrize("kept", [1, 2])
def test_a_cut_summary_is_noticed_and_passes_no_gate(whole_run, kept):
    assert bench("compare", whole_run).stderr == ""
    write_table(whole_run / "summary.csv", read_csv(whole_run / "summary.csv")[:kept])
    assert f"lacks {3 - kept} of the 3 cases" in bench("compare", whole_run).stderr
    assert "cannot judge" in bench("compare", whole_run, "--fail-below", "1", code=2).stderr


@pytest.mark.parametrize("names, old, new, code, message", [
    (["summary.csv"], "ranks", "np", 2, "'ranks' (was it renamed to 'np'?), but samples.csv has"),
    (["summary.csv"], "sync", "flush", 0, "no column 'sync', so every case counts as sync=true"),
    (["summary.csv", "samples.csv"], "ranks", "rankz", 0, "was it renamed to 'rankz'?"),
])
def test_a_renamed_parameter_is_noticed(whole_run, names, old, new, code, message):
    for name in names:
        (whole_run / name).write_text((whole_run / name).read_text().replace(old, new, 1))
    assert message in bench("compare", whole_run, code=code).stderr
