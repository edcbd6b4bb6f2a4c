"""From the results to the files."""
import gc
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
from pathlib import Path
from typing import IO, Dict, List, Sequence

from . import chart, files, words
from .chart import Chart, Pictures
from .figures import cases, explain, iterations, plan, rate, scaling, speedup, trend
from .matrix import Matrix
from .report import render
from .results import Results, read_results

MOST_PROCESSES = 8


def _charts(results: Results) -> List[Chart]:
    """Those that answer a question come first."""
    matrix = Matrix(results.parameters, [case for run in results.drawn for case in run.cases])
    no_room = results.plan.no_room if results.plan else []
    return [*(trend.charts(matrix, results.history) if results.history else []),
            *speedup.overall(matrix, results.answers, no_room),
            *(plan.charts(matrix, results.plan) if results.plan else []),
            *rate.charts(matrix),
            *explain.charts(matrix, results.newest.cases, results.explain["cases"]),
            *cases.bandwidth(matrix), *iterations.charts(matrix), *scaling.charts(matrix),
            *speedup.charts(Matrix(results.parameters, results.cases), results.comparisons),
            *scaling.compression(matrix), *cases.phases(matrix), *cases.samples(matrix),
            *cases.status(matrix)]


def _paint(charts: Sequence[Chart], file: IO[bytes]) -> None:
    pickle.dump({each.name: chart.paint(each) for each in charts}, file)
    file.flush()


def _paint_in_parallel(charts: Sequence[Chart]) -> Dict[str, Pictures]:
    """Nearly all the time goes into matplotlib, which draws on one core."""
    count = min(len(os.sched_getaffinity(0)), MOST_PROCESSES, len(charts))
    handed_back = [tempfile.TemporaryFile() for _ in range(count)]
    context = multiprocessing.get_context("fork")
    processes = [context.Process(target=_paint, args=(charts[at::count], file))
                 for at, file in enumerate(handed_back)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    if any(process.exitcode for process in processes):
        sys.exit("bench: a figure could not be drawn, so there is no report")
    pictures: Dict[str, Pictures] = {}
    for file in handed_back:
        file.seek(0)
        pictures.update(pickle.load(file))
    return pictures


def _write(report: Path, figures: Path, contents: Dict[Path, bytes]) -> None:
    try:
        in_the_way = files.make_room(report, figures, contents)
        if in_the_way:
            sys.exit(words.printable(
                f"bench: will not replace {', '.join(map(str, in_the_way))}, which bench plot did "
                "not write, or which changed since. Move that away, or choose another --output"))
        for path, content in contents.items():
            files.write(path, content)
    except OSError as error:
        sys.exit(f"bench: cannot write {error.filename or report.parent}: {error.strerror}. "
                 "Choose another folder with --output")


def main() -> None:
    # Ends quietly, as the other commands do.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    # The results live to the end, so searching them for garbage again and again is in vain.
    gc.disable()
    results = read_results(sys.stdin.buffer.read())
    results.comparisons = speedup.worth_showing(results)
    figures, report = results.output / "figures", results.output / "report.html"
    chart.set_style()
    charts = _charts(results)
    gc.freeze()
    gc.enable()
    pictures = _paint_in_parallel(charts)
    contents = {figures / f"{name}.{ending}": getattr(picture, ending)
                for name, picture in pictures.items() for ending in chart.FORMATS}
    _write(report, figures, {**contents, report: render(results, charts, pictures).encode()})
    for path in [*(figures / f"{each.name}.png" for each in charts), report]:
        print(words.printable(str(path)))
