"""`bench plot`, judged by the figures and the page that it writes."""
import base64
import json
import os
import re
import shutil
import time

import pytest

from harness import bench, read_csv
from plot_support import Report, Svg, figure_names, in_browser, matrix, write_csv, write_run

pytestmark = pytest.mark.stack_independent

CRASH = "SIGSEGV in mca_fcoll_vulcan_file_write_all"


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Bandwidth is proportional to ranks, ROMIO's is twice ompio's, and one case crashes."""
    cases = matrix(ranks=[1, 2, 4], shape=["1024x1024", "4096x4096"], io=["ompio", "romio"],
                   slowest_rank=0)
    for case in cases:
        case.update(fcoll="default" if case["io"] == "ompio" else "", write_ranks=case["ranks"])
        if (case["ranks"], case["shape"], case["io"]) == ("2", "4096x4096", "ompio"):
            case.update(status="crash", reason=CRASH, log="logs/crash.log")
    folder = write_run(tmp_path_factory.mktemp("plot") / "sweep", cases,
                       lambda case: 100 * int(case["ranks"]) * (2 if case["io"] == "romio" else 1))
    (folder / "logs/crash.log").write_text("first line\n" + "filler\n" * 200_000 + "last line\n")
    done = bench("plot", folder, env={"DISPLAY": "", "MPLBACKEND": "TkAgg"})
    assert done.stderr == ""
    assert done.stdout.splitlines()[-1] == str(folder / "report.html")
    return folder


def test_figures_follow_the_axes_that_vary(sweep):
    assert figure_names(sweep) == {"overall", "plan", "bandwidth", "bandwidth-vs-ranks",
                                   "bandwidth-vs-size", "speedup-io", "phases", "status"}
    for name in figure_names(sweep):
        assert (sweep / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert not re.search("=|algorithm|write ranks", " ".join(Svg(sweep, name).texts))
    assert {"Bandwidth (MiB/s)", "4 MiB", "64 MiB", "1 rank", "4 ranks", "ompio", "romio"} <= set(
        Svg(sweep, "bandwidth-vs-size").texts)


def test_curves_show_the_measurements_and_break_at_a_failure(sweep):
    curves = Svg(sweep, "bandwidth-vs-ranks").curves()
    assert [len(points) for points in curves] == [3, 3, 1, 1, 3]
    one, two, four = (float(row["mib_s"]) for row in read_csv(sweep / "summary.csv")
                      if (row["shape"], row["io"]) == ("1024x1024", "ompio"))
    low, middle, high = (y for _, y in curves[0])
    assert (high - low) / (middle - low) == pytest.approx((four - one) / (two - one), rel=1e-3)


def test_a_failure_is_visible_everywhere(sweep):
    for name in figure_names(sweep) - {"phases", "overall", "plan"}:
        assert any("crash" in text for text in Svg(sweep, name).texts), name
    assert any("1 failure" in text for text in Svg(sweep, "overall").texts)
    sections = Report(sweep).sections
    assert CRASH in sections["findings"]
    assert re.search("first line.*left out.*last line", sections["failures"], re.DOTALL)
    assert len(sections["failures"]) < 50_000


def test_speedups_and_their_conclusion_are_those_of_compare(sweep, tmp_path):
    (tmp_path / "pairs.csv").write_text(bench("compare", sweep, "--by", "io", "--csv").stdout)
    expected = [f"{float(row['speedup']):.2f}×  faster"
                for row in read_csv(tmp_path / "pairs.csv") if row["verdict"] != "failed"]
    assert len(expected) == 5
    assert [text for text in Svg(sweep, "speedup-io").texts if "faster" in text] == expected
    answers = json.loads(bench("compare", sweep, "--json").stdout)
    sections = Report(sweep).sections
    for told in answers["axes"][0]["advice"], answers["check"]["text"]:
        assert told in sections["figures"] and told in sections["findings"]
    assert "unchecked " + answers["check"]["text"] in sections["findings"]
    assert "MPI-IO component: use romio" in Svg(sweep, "overall").texts


def test_the_report_opens_with_the_answers_of_compare(sweep):
    answers = json.loads(bench("compare", sweep, "--json").stdout)
    spelled = {"ranks=1 shape=4096x4096 write_ranks=1 io=ompio":
               "1 rank, shape 4096x4096, write ranks 1 and ompio",
               "io=ompio": "ompio", "ranks=1": "1 rank", "ranks=2": "2 ranks", "ranks=4": "4 ranks"}
    texts = [re.sub("|".join(spelled), lambda found: spelled[found[0]], line["text"])
             for line in answers["lines"]] + [answers["settings"].strip()]
    assert len(texts) > 3 and "io=ompio" in answers["lines"][0]["text"]
    assert not re.search("=|Case c", texts[0])
    assert re.search(".*".join(map(re.escape, texts)), Report(sweep).sections["findings"], re.S)
    [romio] = [row for row in answers["axes"][0]["ranking"] if row["io"] == "romio"]
    assert f"{romio['speedup']:.2f}× as fast" in Svg(sweep, "overall").texts


def test_the_plan_is_that_of_plan_and_a_small_target_is_not_praised(tmp_path):
    folder = write_run(tmp_path / "run", matrix(target=["shm", "scratch"], warnings="noisy: 9%"),
                       lambda case: 5000 if case["target"] == "shm" else 500)
    question = ["--size", "16MiB", "--capacity", "shm=8MiB", "--capacity", "scratch=1GiB"]
    bench("plot", folder, *question, "--title", "R&D <disks>", "--note", "For the board.")
    plan = json.loads(bench("plan", folder, *question, "--json").stdout)
    [advice] = plan["advice"]
    sections = Report(folder).sections
    assert advice["target"] == "scratch" and "shm has no room" in advice["text"]
    assert sections["findings"].startswith(f"AnswersThe planned output {advice['text']}")
    assert len(plan["notes"]) > 1 and all(note in sections["findings"] for note in plan["notes"])
    assert "does not fit on shm" in sections["findings"]
    assert "the baseline, no room" in Svg(folder, "overall").texts
    assert "R&D <disks>For the board." in sections[""]
    assert {"What writing 16 MiB takes", "32 MiB of 8 MiB: no room",
            "32 MiB of 1 GiB: fits"} <= set(Svg(folder, "plan").texts)
    assert "Speed-up of scratch over shm" in Svg(folder, "speedup-target").texts


def test_writes_and_reads_have_scales_of_their_own(tmp_path):
    folder = write_run(tmp_path / "run", matrix(kernel=["write", "read"], ranks=[1, 2]),
                       lambda case: 100 if case["kernel"] == "write" else 500)
    bench("plot", folder)
    for name, label in (("bandwidth", "Bandwidth (MiB/s), "), ("phases", "Mean time of a pass"),
                        ("samples", "Time of a pass")):
        texts = Svg(folder, name).texts
        assert sum(text.startswith(label) for text in texts) == 2 and "Read" in texts, name
    writes, reads = Svg(folder, "bandwidth-vs-ranks").curves()
    assert writes[0][1] == pytest.approx(reads[0][1], rel=0.5)


def test_many_runs_give_a_trend_of_all_and_the_answers_of_the_newest(tmp_path):
    folders = []
    for day in range(1, 15):
        folder = write_run(tmp_path / f"night{day}", matrix(), lambda case: 500 / (1 + (day > 10)))
        manifest = folder / "run.yaml"
        manifest.write_text(manifest.read_text().replace("01-05", f"01-{day:02}"))
        folders.append(folder)
    bench("plot", *sorted(folders), "--output", tmp_path)
    figure, report = Svg(tmp_path, "trend"), Report(tmp_path)
    [points] = figure.curves()
    assert [y > points[0][1] + 1 for _, y in points] == [False] * 10 + [True] * 4
    assert {"2026-01-14", "got slower"} <= set(figure.texts)
    history = json.loads(bench("history", *folders, "--json").stdout)
    for text in (history["conclusion"], "In night11 Slower", "The newest run, night14"):
        assert text in report.sections["findings"]
    assert {row["run"] for row in report.table} == {folder.name for folder in folders}


def test_the_report_is_complete_and_self_contained(sweep):
    report = Report(sweep)
    assert list(report.sections)[1:] == ["findings", "figures", "cases", "failures", "environment"]
    links = [value for _, attributes in report.elements
             for name, value in attributes.items() if name in ("src", "href")]
    images = {base64.b64decode(link.split(",")[1]) for link in links if link.startswith("data:")}
    assert {row["Slowest rank"] for row in report.table} == {"0"}
    assert images == {path.read_bytes().rpartition(b"<!--")[0]
                      for path in sweep.glob("figures/*.svg")}
    ids = {f"#{attributes['id']}" for _, attributes in report.elements if "id" in attributes}
    assert all(link in ids or link.startswith("data:") for link in links)
    assert {row["Case"]: row["MiB/s"] for row in report.table} == {
        row["case"]: row["mib_s"] and f"{float(row['mib_s']):.3g}"
        for row in read_csv(sweep / "summary.csv")}
    assert "hdf51.10" in report.sections["environment"]
    assert "bench --config 'my config.yaml'" in report.sections["environment"]


def test_in_a_browser_the_filter_is_exact_and_a_phone_can_read_the_figures(sweep, tmp_path):
    filters = {"ranks=4": 4, "ranks=1 io=ROMIO": 2, "ranks = 1,2": 8, "ranks=40": 0, "ompio": 6,
               "api=mpiio slowest_rank=0": 12, "io=omp": 0, "rnaks=4": 0, "vulcan": 1, "": 12}
    seen = in_browser(sweep, tmp_path, 390, """
        const input = document.getElementById("filter");
        return {width: document.documentElement.scrollWidth,
                images: [...document.images].map(image => [image.currentSrc, image.width]),
                rows: %s.map(text => {
                    input.value = text;
                    input.dispatchEvent(new Event("input"));
                    return [...document.querySelectorAll("tbody tr")].filter(
                        row => row.offsetHeight).length;
                })};""" % json.dumps(list(filters)))
    assert dict(zip(filters, seen["rows"])) == filters
    assert seen["width"] <= 390 and len(seen["images"]) == len(figure_names(sweep))
    printed = [(path.read_text(), 700) for path in sweep.glob("figures/*.svg")]
    for svg, width in printed + [(base64.b64decode(source.split(",")[1]).decode(), width)
                                 for source, width in seen["images"]]:
        least = min(map(float, re.findall(r"font(?:-size)?: (?:\d+ )?([\d.]+)px", svg)))
        assert least * width / float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1]) >= 9


def test_a_real_run(workspace):
    run = workspace.run([
        {"kernel": ["write", "read"], "ranks": [1, 2], "shape": ["64x64", "256x256"]},
        {"kernel": "alltoallw", "shape": "64x64", "iterations": 50}])
    assert bench("plot", run.folder).stderr == ""
    for name in ("bandwidth-vs-ranks", "bandwidth-vs-size"):
        assert [len(points) for points in Svg(run.folder, name).curves()] == [2] * 4
    assert {"phases", "iterations"} <= figure_names(run.folder)
    report = Report(run.folder)
    assert report.rows[0][:5] == ["Status", "kernel", "ranks", "shape", "MiB/s"]
    assert run.record["versions"]["mpi"] in report.sections["environment"]


def test_where_narrows_everything_and_only_our_old_figures_go(sweep, tmp_path):
    shutil.copytree(sweep / "figures", tmp_path / "figures")
    (tmp_path / "figures/trend.png").write_text("not bench's")
    shutil.copy(sweep / "figures/status.png", tmp_path / "figures/status-2.png")
    edited = tmp_path / "figures/overall.svg"
    edited.write_text(edited.read_text().replace("Which choice", "What"))
    bench("plot", sweep, "--where", "ranks=4", "--where", "shape=1024x1024", "--where", "io=ROMIO",
          "--output", tmp_path)
    assert figure_names(tmp_path) == {"plan", "bandwidth", "phases", "samples", "trend", "status-2"}
    assert "What is faster" in Svg(tmp_path, "overall").texts
    report = Report(tmp_path)
    assert f"at {report.table[0]['MiB/s']} MiB/s" in report.sections["findings"]
    assert (len(report.table), len(Report(sweep).table)) == (1, 12)


def test_a_file_of_the_users_is_never_replaced(sweep, tmp_path):
    shutil.copytree(sweep / "figures", tmp_path / "figures")
    (tmp_path / "figures/status.png").write_text("mine")
    (tmp_path / "figures/plan.svg").unlink()
    (tmp_path / "figures/plan.svg").symlink_to(tmp_path / "not-yet-drawn.svg")
    (tmp_path / "report.html").write_text((sweep / "report.html").read_text()[:-200])

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = contents()
    message = bench("plot", sweep, "--output", tmp_path, code=1).stderr
    assert set(re.findall(r"\w+\.(?:png|svg|html)", message)) == {
        "status.png", "plan.svg", "report.html"}
    assert contents() == before


def test_a_report_from_before_the_seals_is_replaced_with_its_figures(tmp_path):
    folder = write_run(tmp_path / "run", matrix(status="error"))
    (folder / "figures").mkdir()
    for name in ("status.png", "status.svg", "plan.png", "rate.png", "trend.png"):
        (folder / "figures" / name).write_text("old")
    (folder / "report.html").write_text(
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><meta name="viewport">'
        "<title>run · bench</title>" + "".join(f'<figure id="figure-{name}">'
                                               for name in ("status", "plan", "rate")))
    (folder / "figures/rate.png").write_text("the user's since")
    os.utime(folder / "figures/rate.png", (time.time() + 1,) * 2)
    bench("plot", folder)
    assert figure_names(folder) == {"status", "rate", "trend"}
    assert "error" in Svg(folder, "status").texts


def test_different_workloads_are_never_joined(tmp_path):
    paired = matrix(ranks=1, shape="100x100") + matrix(ranks=2, shape="200x100")
    same_size = matrix(ranks=4, shape=["300x100", "100x300", "900x100"])
    folder = write_run(tmp_path / "run", paired + same_size)
    bench("plot", folder)
    assert [len(points) for points in Svg(folder, "bandwidth-vs-ranks").curves()] == [1] * 5
    assert Svg(folder, "bandwidth-vs-size").curves() == []


def test_the_posix_baseline_stands_in_the_panels_of_both_components(tmp_path):
    axes = {"ranks": [1, 2], "decomp": ["rows", "cols", "blocks"]}
    cases = matrix(api=["mpiio", "hdf5", "netcdf", "pnetcdf"], io=["ompio", "romio"], **axes)
    folder = write_run(tmp_path / "run", cases + matrix(api="posix", io="", **axes))
    bench("plot", folder)
    figure = Svg(folder, "bandwidth-vs-ranks")
    assert {"posix", "rows, ompio", "blocks, romio"} <= set(figure.texts)
    assert [len(points) for points in figure.curves()] == [2] * (6 * 5)


def test_workloads_go_by_their_names_and_grow_by_their_scale(tmp_path):
    cases = [{**case, "shape": "", "dtype": dtype, "bytes": int(case["scale"]) * mib << 20}
             for name, dtype, mib in (("flash", "float64", 3), ("wrf", "float32", 5))
             for case in matrix(workload=name, scale=[1, 2], io=["ompio", "romio"])]
    folder = write_run(tmp_path / "run", cases)
    bench("plot", folder)
    figure = Svg(folder, "bandwidth-vs-scale")
    assert {"flash", "wrf", "3 MiB", "10 MiB"} <= set(figure.texts)
    assert [len(points) for points in figure.curves()] == [2] * 4
    assert Report(folder).rows[0][:5] == ["Status", "workload", "scale", "io", "MiB/s"]


def test_nodes_that_grow_with_the_ranks_make_one_curve(tmp_path):
    cases = [case for nodes in (1, 2, 4) for case in matrix(nodes=nodes, ranks=8 * nodes)]
    folder = write_run(tmp_path / "run", cases)
    bench("plot", folder)
    figure = Svg(folder, "bandwidth-vs-ranks")
    assert [len(points) for points in figure.curves()] == [3]
    assert "Ranks, in step with nodes" in figure.texts


def test_several_runs_are_compared_in_the_first_folder(tmp_path):
    old = write_run(tmp_path / "old/run", matrix(), lambda case: 300)
    new = write_run(tmp_path / "new/run", matrix(), lambda case: 100)
    bench("plot", old, new)
    assert {"Speed-up of new/run over old/run", "0.33×  slower"} <= set(
        Svg(old, "speedup-run2").texts)
    assert [row["run"] for row in Report(old).table] == ["old/run", "new/run"]
    assert not (new / "figures").exists()


def test_series_show_the_rank_that_grows(tmp_path):
    def series(case):
        return [{"rank": rank, "iteration": at, "heap_bytes": 2**30 + 23_000 * at * rank,
                 "rss_bytes": 2**31, "open_fds": 9, "hdf5_ids": 40 * at * rank,
                 "iteration_s": 0.002} for rank in (0, 1) for at in range(0, 1001, 100)]

    cases = matrix(kernel="churn", status="leak", reason="heap", growth_bytes_per_iter=23_000)
    folder = write_run(tmp_path / "run", cases, series=series)
    bench("plot", folder)
    assert {"leak, 22.5 KiB an iteration", "Memory growth (MiB)", "20", "Handles gained", "40,000",
            "Time of a pass (ms)"} <= set(Svg(folder, "iterations").texts)


def test_compression_is_set_against_the_unfiltered_case(tmp_path):
    cases = [case for name, ratio in (("none", 1), ("lzf", 1.5), ("zstd:3", 3))
             for case in matrix(api="hdf5", filter=name, ratio=ratio,
                                layout="contiguous" if name == "none" else "chunked")]
    folder = write_run(tmp_path / "run", cases)
    bench("plot", folder)
    assert {"no filter", "lzf", "zstd:3", "3"} <= set(Svg(folder, "compression").texts)
    assert [row["Ratio"] for row in Report(folder).table] == ["1", "1.5", "3"]


def test_hazards_pass_or_fail_and_have_no_speed(tmp_path):
    cases = matrix(kernel="hazard", api="", shape="", hazard=["holes", "colon"],
                   io=["ompio", "romio"])
    cases[1].update(status="corrupt", reason="stale bytes")
    folder = write_run(tmp_path / "run", cases)
    bench("plot", folder)
    assert figure_names(folder) == {"status"}
    assert {"Status of each case", "ok", "corrupt", "holes"} <= set(Svg(folder, "status").texts)


def test_a_setting_that_breaks_some_programs_is_called_conditional(tmp_path):
    folder = write_run(tmp_path / "run", matrix(io=["ompio", "romio"], target="tmp", ranks=2),
                       lambda case: 1000 if case["io"] == "romio" else 500)
    passed = dict.fromkeys(["nonblocking-cyclic", "padded-struct", "stacked-view", "holes", "colon",
                            "append", "small-writes", "cartesian", "locks", "coordinates"], "ok")
    outcomes = {"default": {"io_used": "ompio", **passed},
                "io=romio": {"io_used": "romio", **passed, "colon": "error"}}
    with open(folder / "run.yaml", "a", encoding="utf-8") as record:
        record.write(f"hazards: {json.dumps({'target=tmp ranks=2': outcomes})}\n")
    bench("plot", folder)
    check = json.loads(bench("compare", folder, "--json").stdout)["check"]
    assert check["outcome"] == "conditional" and "colon" in check["text"]
    assert "conditional " + check["text"] in Report(folder).sections["findings"]


def test_names_and_logs_stay_text(tmp_path):
    markup = '</pre><b id="mine">&amp;'
    labels = [r"$\frac{$ 5", "_first", markup, "速度\x1b"]
    cases = matrix(label=labels[:3]) + matrix(label=labels[3], status="error", reason=markup,
                                              log="logs/a.log")
    folder = write_run(tmp_path / "-<i>run", cases)
    (folder / "logs/a.log").write_bytes(markup.encode() + b"\xff\x00")
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\n")
    assert bench("plot", "--", folder.name, cwd=tmp_path).stderr == ""
    assert set(labels[:3]) <= set(Svg(folder, "samples").texts)
    report = Report(folder)
    assert not any(tag == "i" or attributes.get("id") == "mine"
                   for tag, attributes in report.elements)
    assert [row["label"] for row in report.table] == [*labels[:3], "速度\ufffd"]
    assert f"{markup}\ufffd\ufffd" in report.sections["failures"]


def test_a_run_without_measurements_shows_why_but_no_outside_file(tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("not for the report")
    logs = ["../outside.txt", str(outside), "logs/link.log", "logs", "logs/gone.log"]
    cases = [case for ranks, log in enumerate(logs, 1)
             for case in matrix(ranks=ranks, status="timeout", reason="hung", log=log)]
    folder = write_run(tmp_path / "run", cases + matrix(ranks=8, status="skipped", reason="no ucx"))
    (folder / "logs/link.log").symlink_to(outside)
    bench("plot", folder)
    assert figure_names(folder) == {"status"}
    assert Svg(folder, "status").texts.count("timeout") == 5
    sections = Report(folder).sections
    assert sections["failures"].count("outside the run's folder") == 3
    assert sections["failures"].count("no such file") == 2
    assert "not for the report" not in (folder / "report.html").read_text()
    assert "no ucx" in sections["skipped"]


def test_a_spreadsheets_files_give_the_same_report(tmp_path):
    plain = write_run(tmp_path / "plain", matrix(label="'=1+1"))
    saved = shutil.copytree(plain, tmp_path / "saved")
    for path in saved.glob("*.csv"):
        write_csv(path, [{name: cell.replace(".", ",") for name, cell in reversed(row.items())}
                         for row in read_csv(path)], delimiter=";", lineterminator="\r\n")
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    for folder in (plain, saved):
        bench("plot", folder)
    assert Report(saved).sections["figures"] == Report(plain).sections["figures"]
    assert Report(saved).table == Report(plain).table
    assert " =1+1" in Report(saved).sections[""]


def test_500_cases_give_a_bounded_set_of_figures_that_shows_the_failure(tmp_path):
    cases = matrix(ranks=[1, 2], variables=[1, 2], records=[0, 1],
                   label=[f"trial-{at}" for at in range(63)])
    cases[-1].update(status="corrupt", reason="wrong value")
    cases[0].update(warnings="unstable: crashed beside other cases")
    folder = write_run(tmp_path / "run", cases)
    bench("plot", folder)
    assert len(figure_names(folder)) <= 14
    assert any("corrupt" in Svg(folder, name).texts
               for name in figure_names(folder) if name.startswith("bandwidth-vs-ranks"))
    report = Report(folder)
    assert len(report.table) == 504 and "1 unstable" in report.sections[""]
    assert "crashed beside other cases" in report.sections["failures"]
    assert "choose others with --where" in report.sections["figures"]


@pytest.mark.parametrize("arguments, code, cause", [
    ([], 2, "an argument is missing"),
    (["nowhere"], 2, "nowhere: No such file"),
    (["run/logs"], 2, "no summary.csv"),
    (["run", "--where", "rank=2"], 2, "did you mean 'ranks'"),
    (["run", "--every", "1h"], 2, "give the size"),
    (["run", "--where", "ranks=64"], 1, "no case is left"),
    (["run", "--output", "run/run.yaml/below"], 1, "cannot write run/run.yaml/below"),
])
def test_a_wrong_call_names_its_cause(tmp_path, arguments, code, cause):
    write_run(tmp_path / "run", matrix())
    assert cause in bench("plot", *arguments, code=code, cwd=tmp_path).stderr


def test_a_cell_that_is_no_number_is_refused(tmp_path):
    folder = write_run(tmp_path / "run", matrix(ratio="1-Mar"))
    assert re.search("summary.csv:2: .*1-Mar", bench("plot", folder, code=2).stderr)


def test_a_missing_library_is_named(tmp_path):
    folder = write_run(tmp_path / "run", matrix())
    (tmp_path / "matplotlib.py").write_text("raise ImportError")
    done = bench("plot", folder, code=1, env={"PYTHONPATH": str(tmp_path), "BENCH_PYTHON": ""})
    assert "pip install matplotlib" in done.stderr
    done = bench("plot", folder, code=1, env={"BENCH_PYTHON": "/bin/false"})
    assert "BENCH_PYTHON=/bin/false is not a Python with matplotlib" in done.stderr
