"""Speed-ups and conclusions, from `bench compare`."""
import csv
import io
import subprocess
import sys
from dataclasses import dataclass
from typing import List, Optional, Sequence

from .job import RUN, Case, Job, Row, Run
from .sweep import Sweep, elements, values, without

MOST_COMPARISONS = 6


@dataclass
class Comparison:
    axis: str
    run: str  # empty unless it lies inside one of several runs
    figure: str  # the stem of its figure's files
    baseline: str
    # Each is the rival's case, with the columns of `bench compare --csv` laid over it.
    pairs: List[Case]
    conclusion: str


def _ask(job: Job, arguments: Sequence[str], folders: Sequence[Run]) -> str:
    filters = [f"--where={condition}" for condition in job.where]
    done = subprocess.run(
        [job.executable, "compare", *arguments, *filters, "--",
         *(str(run.folder) for run in folders)],
        stdin=subprocess.DEVNULL, capture_output=True, check=False)
    # Status 1 only says that no cases pair up.
    if done.returncode not in (0, 1):
        cause = done.stderr.decode("utf-8", "replace").strip() or f"status {done.returncode}"
        print(f"bench: warning: a comparison is left out: {cause}", file=sys.stderr)
    return done.stdout.decode("utf-8", "surrogateescape") if done.returncode == 0 else ""


def _pair(job: Job, axis: str, row: Row, baseline: Case, rival: Case) -> Case:
    """ROMIO pairs with each of ompio's fcolls, so those come from the baseline."""
    borrowed = {parameter.name: baseline[parameter.name] for parameter in job.parameters
                if not (rival[parameter.name] or parameter.optional or parameter.name == axis)}
    outcome = {column: row[column] for column in ("speedup", "speedup_lo", "speedup_hi", "verdict")}
    return Case({**rival.row, **borrowed, **outcome, "baseline": baseline[axis],
                 "baseline_status": baseline.status}, rival.folder)


def _figure_name(job: Job, axis: str, run: Run) -> str:
    """Runs go by their place in the call, because their names are any text."""
    place = job.runs.index(run) + 1
    if axis == RUN:
        return f"speedup-run{place}"
    return f"speedup-{axis}" + (f"-in-run{place}" if len(job.runs) > 1 else "")


def _compare(job: Job, axis: str, runs: Sequence[Run]) -> Optional[Comparison]:
    arguments = [] if axis == RUN else ["--by", axis]
    rows = list(csv.DictReader(io.StringIO(_ask(job, [*arguments, "--csv"], runs), newline="")))
    baselines, rivals = ({case["case"]: case for case in runs[end].cases} for end in (0, -1))
    pairs = [_pair(job, axis, row, baselines[row["baseline_case"]], rivals[row["case"]])
             for row in rows if row["case"] in rivals and row["baseline_case"] in baselines]
    if not pairs:
        return None
    conclusion = _ask(job, arguments, runs).strip().split("\n\n")[-1]
    return Comparison(axis, runs[0].name if axis != RUN and len(job.runs) > 1 else "",
                      _figure_name(job, axis, runs[-1]), pairs[0]["baseline"], pairs,
                      " ".join(conclusion.split()))


def _worth_comparing(sweep: Sweep) -> List[str]:
    """Sizes and rank counts have their curves, and kernels are not rivals."""
    others = [axis for axis in without(sweep.axes, [*sweep.choices, "kernel"])
              if not all(map(elements, values(sweep.cases, axis)))]
    return sweep.choices + others


def compare(job: Job) -> List[Comparison]:
    """The first run against each other one, then each run within itself."""
    questions = [(RUN, [job.runs[0], run]) for run in job.runs[1:]]
    for run in job.runs:
        axes = _worth_comparing(Sweep(job.parameters, run.cases))
        questions += [(axis, [run]) for axis in axes]
    found: List[Comparison] = []
    for axis, runs in questions:
        comparison = _compare(job, axis, runs) if len(found) < MOST_COMPARISONS else None
        if comparison:
            found.append(comparison)
    return found
