"""From the results to the files."""
import re
import signal
import sys
from pathlib import Path
from typing import List

from . import chart, words
from .chart import Chart
from .figures import cases, iterations, scaling, speedup
from .matrix import Matrix
from .report import render
from .results import Results, read_results

_OUR_FIGURE = re.compile(
    r"((bandwidth-vs|speedup)-[a-z_]+\d*(-in-run\d+)?"
    r"|bandwidth|compression|iterations|phases|samples|status)(-\d+)?\.(png|svg)")


def _charts(results: Results, matrix: Matrix) -> List[Chart]:
    return [*cases.bandwidth(matrix), *iterations.charts(matrix), *scaling.charts(matrix),
            *speedup.charts(matrix, results.comparisons), *scaling.compression(matrix),
            *cases.phases(matrix), *cases.samples(matrix), *cases.status(matrix)]


def _clear(folder: Path) -> None:
    """Figures of an earlier call, with another --where perhaps, would pass for this one's."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.iterdir():
        if _OUR_FIGURE.fullmatch(path.name):
            path.unlink()


def _show(path: Path) -> None:
    print(words.printable(str(path)), flush=True)


def _write(results: Results) -> None:
    figures, report = results.output / "figures", results.output / "report.html"
    _clear(figures)
    report.unlink(missing_ok=True)
    matrix = Matrix(results.parameters, results.cases)
    results.comparisons = speedup.worth_showing(results)
    charts = _charts(results, matrix)
    for each in charts:
        chart.save(each, figures)
        _show(figures / f"{each.name}.png")
    report.write_text(render(results, matrix, charts, figures), encoding="utf-8")
    _show(report)


def main() -> int:
    # Ends quietly, as the other commands do.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    results = read_results(sys.stdin.buffer.read())
    try:
        _write(results)
    except OSError as error:
        print(f"bench: cannot write {error.filename or results.output}: {error.strerror}. "
              "Choose another folder with --output", file=sys.stderr)
        return 1
    return 0
