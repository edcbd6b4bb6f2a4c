"""From the results to the files."""
import gc
import multiprocessing
import os
import signal
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, List, Sequence

from . import chart, files, words
from .chart import Chart
from .figures import cases, explain, iterations, plan, rate, scaling, speedup, trend
from .matrix import Matrix
from .report import render
from .results import Results, read_results

MOST_PROCESSES = 8


def _charts(results: Results) -> List[Chart]:
    """Those that answer a question come first."""
    matrix = Matrix(results.parameters, [case for run in results.drawn for case in run.cases])
    too_small = results.plan.too_small if results.plan else []
    return [*(trend.charts(matrix, results.history) if results.history else []),
            *speedup.overall(matrix, results.answers, too_small),
            *(plan.charts(matrix, results.plan) if results.plan else []),
            *rate.charts(matrix),
            *explain.charts(matrix, results.newest.cases, results.profiles),
            *cases.bandwidth(matrix), *iterations.charts(matrix), *scaling.charts(matrix),
            *speedup.charts(Matrix(results.parameters, results.cases), results.comparisons),
            *scaling.compression(matrix), *cases.phases(matrix), *cases.samples(matrix),
            *cases.status(matrix)]


@contextmanager
def _writing_into(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        sys.exit(f"bench: cannot write {error.filename or folder}: {error.strerror}. "
                 "Choose another folder with --output")


def _save(charts: Sequence[Chart], folder: Path) -> None:
    with _writing_into(folder):
        for each in charts:
            chart.save(each, folder)


def _save_in_parallel(charts: Sequence[Chart], folder: Path) -> None:
    """Nearly all the time goes into matplotlib, which draws on one core."""
    count = min(len(os.sched_getaffinity(0)), MOST_PROCESSES, len(charts))
    context = multiprocessing.get_context("fork")
    processes = [context.Process(target=_save, args=(charts[at::count], folder))
                 for at in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    if any(process.exitcode for process in processes):
        sys.exit("bench: a figure could not be drawn, so there is no report")


def main() -> None:
    # Ends quietly, as the other commands do.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    # The results live to the end, so searching them for garbage again and again is in vain.
    gc.disable()
    results = read_results(sys.stdin.buffer.read())
    results.comparisons = speedup.worth_showing(results)
    figures, report = results.output / "figures", results.output / "report.html"
    charts = _charts(results)
    with _writing_into(results.output):
        in_the_way = files.make_room(report, figures, [report, *(
            figures / f"{each.name}.{ending}" for each in charts for ending in chart.FORMATS)])
    if in_the_way:
        sys.exit(words.printable(
            f"bench: will not replace {', '.join(map(str, in_the_way))}, which bench plot did not "
            "write, or which changed since. Move that away, or choose another --output"))
    gc.freeze()
    gc.enable()
    _save_in_parallel(charts, figures)
    with _writing_into(results.output):
        files.write(report, render(results, charts, figures).encode())
    for path in [*(figures / f"{each.name}.png" for each in charts), report]:
        print(words.printable(str(path)))
