"""From the job to the files."""
import re
import signal
import sys
from pathlib import Path
from typing import List

from . import chart, words
from .chart import Chart
from .compare import Comparison, compare
from .figures import bandwidth, compression, growth, phases, samples, scaling, speedup, status
from .job import Job, read_job
from .report.page import render
from .sweep import Sweep

_OUR_FIGURE = re.compile(
    r"((bandwidth-vs|speedup)-[a-z_]+\d*(-in-run\d+)?"
    r"|bandwidth|compression|iterations|phases|samples|status)(-\d+)?\.(png|svg)")


def _plan(sweep: Sweep, comparisons: List[Comparison]) -> List[Chart]:
    return [*bandwidth.plan(sweep), *growth.plan(sweep), *scaling.plan(sweep),
            *speedup.plan(sweep, comparisons), *compression.plan(sweep), *phases.plan(sweep),
            *samples.plan(sweep), *status.plan(sweep)]


def _clear(folder: Path) -> None:
    """Figures of an earlier call, with another --where perhaps, would pass for this one's."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.iterdir():
        if _OUR_FIGURE.fullmatch(path.name):
            path.unlink()


def _show(path: Path) -> None:
    print(words.printable(str(path)), flush=True)


def _write(job: Job) -> None:
    figures, report = job.output / "figures", job.output / "report.html"
    _clear(figures)
    report.unlink(missing_ok=True)
    sweep = Sweep(job.parameters, job.cases)
    comparisons = compare(job)
    charts = _plan(sweep, comparisons)
    for planned in charts:
        chart.save(planned, figures)
        _show(figures / f"{planned.name}.png")
    report.write_text(render(job, sweep, comparisons, charts, figures), encoding="utf-8")
    _show(report)


def main() -> int:
    # Ends quietly, as the other commands do.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    job = read_job(sys.stdin.buffer.read())
    try:
        _write(job)
    except OSError as error:
        print(f"bench: cannot write {error.filename or job.output}: {error.strerror}. "
              "Choose another folder with --output", file=sys.stderr)
        return 1
    return 0
