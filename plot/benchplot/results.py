"""What `bench plot` hands over. bench/verdict/report writes it, checked and filtered."""
import json
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Dict, List, Optional, Sequence, Tuple

Row = Dict[str, Any]

# With several folders, the run is one more axis.
RUN = "run"


@dataclass(frozen=True)
class Parameter:
    name: str
    default: str
    tunable: bool
    optional: bool  # an empty value is a choice, such as no hints, and not "does not apply"


@dataclass(frozen=True)
class Metric:
    """A column of summary.csv that holds a figure."""

    name: str
    title: str
    unit: str


@dataclass(eq=False)
class Case:
    """A row of summary.csv, with the samples that count and its rows of series.csv."""

    row: Row
    folder: Path
    warnings: Dict[str, Tuple[float, str]] = field(default_factory=dict)  # severity, text
    samples: List[Tuple[int, float]] = field(default_factory=list)  # the round, and the seconds
    series: List[Row] = field(default_factory=list)  # against iteration
    timeline: List[Row] = field(default_factory=list)  # against time, under a stonewall

    def __getitem__(self, column: str) -> str:
        value = self.row.get(column)
        return "" if value is None else str(value)

    def key(self, columns: Sequence[str]) -> Tuple[str, ...]:
        """A large run asks for a million of these."""
        return tuple(map(self._cells.__getitem__, columns))

    @cached_property
    def _cells(self) -> Dict[str, str]:
        return defaultdict(str, {column: str(cell) for column, cell in self.row.items()
                                 if cell and not isinstance(cell, (list, dict))})

    def amount(self, column: str) -> float:
        """A positive figure, or 0 where there is none."""
        return max(self.row.get(column) or 0.0, 0.0)

    @property
    def status(self) -> str:
        return self["status"]

    @property
    def reason(self) -> str:
        return self["reason"] or self.warnings.get("unstable", (0, ""))[1]

    @property
    def failed(self) -> bool:
        return bool(self.row.get("failed"))

    @property
    def seconds(self) -> float:
        """The typical pass, or 0. A case that moves no bytes has this and no speed. The time of a
        hazard means nothing."""
        return self.amount("time_s") if self.row.get("timings") and not self["hazard"] else 0.0

    @property
    def speed(self) -> float:
        """MiB/s, or 0 for a case that has none."""
        return self.amount("mib_s") if self.seconds else 0.0

    @property
    def interval(self) -> Optional[Tuple[float, float]]:
        low, high = self.amount("mib_s_lo"), self.amount("mib_s_hi")
        return (low, high) if 0 < low <= self.speed <= high else None


@dataclass
class Run:
    name: str
    folder: Path
    manifest: Row  # run.yaml, with every scalar as text; empty if there is none
    cases: List[Case]

    @property
    def started(self) -> str:
        return str(self.manifest.get("started_utc", ""))


@dataclass
class Plan:
    """What `bench plan` says of the newest run."""

    asked: bool  # the size is the user's, and not merely the largest that was measured
    size_bytes: int
    copies: int
    every_s: float  # or 0
    rows: List[Case]
    advice: List[Row]  # each with its `verdict` and `text`
    notes: List[str]

    @property
    def no_room(self) -> List[str]:
        """The targets on which the output that the user asked about does not fit."""
        return sorted({name for each in self.advice for name in each["no_room"] if self.asked})


@dataclass
class History:
    """What `bench history` says."""

    runs: List[Run]  # the oldest first
    rows: List[Case]
    changes: List[Tuple[Run, Row]]  # with its `sentences` and `differences`
    conclusion: str


@dataclass
class Comparison:
    axis: str
    run: str  # empty unless it lies inside one of several runs
    figure: str  # the name of its figure's files
    baseline: str
    pairs: List[Case]  # each is the rival's case, with the pair's columns laid over it
    advice: str
    check: Optional[Row]  # of the settings that it advises: `outcome` and `text`


@dataclass
class Results:
    output: Path
    title: str
    note: str
    where: List[str]
    parameters: List[Parameter]
    metrics: List[Metric]
    runs: List[Run]
    newest: Run
    drawn: List[Run]  # those whose cases the figures show: of many runs, only the newest
    answers: Row  # what `bench compare` says of the newest run
    comparisons: List[Comparison]
    plan: Optional[Plan]
    history: Optional[History]
    explain: Row  # what `bench explain` says of those cases of the newest run that it has probed

    @property
    def cases(self) -> List[Case]:
        return [case for run in self.runs for case in run.cases]


def read_results(data: bytes) -> Results:
    # Paths need not be UTF-8, and must come out as they went in.
    given = json.loads(data.decode("utf-8", "surrogateescape"))
    folders = [Path(run["folder"]) for run in given["runs"]]
    runs = [_read_run(name, run) for name, run in zip(_run_names(folders), given["runs"])]
    parameters = [Parameter(**entry) for entry in given["parameters"]]
    newest = runs[given["newest"]]
    comparisons = (_read_comparison(entry, runs, parameters) for entry in given["comparisons"])
    return Results(
        Path(given["output"] or folders[0]), given["title"] or "", given["note"] or "",
        given["where"], [Parameter(RUN, "", False, False), *parameters],
        [Metric(**entry) for entry in given["metrics"]], runs, newest,
        runs if given["side_by_side"] else [newest], given["answers"],
        [found for found in comparisons if not all(pair["hazard"] for pair in found.pairs)],
        _read_plan(given["plan"], given["size_given"], newest) if "plan" in given else None,
        _read_history(given["history"], runs) if "history" in given else None,
        given["explain"])


def _read_plan(given: Row, asked: bool, run: Run) -> Plan:
    # A row's size is only that of the nearest measurement.
    rows = [Case({**row, "shape": "", "scale": ""}, run.folder) for row in given["rows"]]
    flags: Dict[str, Dict[str, None]] = defaultdict(dict)
    for row in rows:
        flags[row["target"] or "source"].update(dict.fromkeys(row["flags"].split(", ")))
    whose = [f"The warnings for {target} are: {', '.join(filter(None, names)) or 'none'}."
             for target, names in flags.items() if len(flags) > 1]
    return Plan(asked, given["size_bytes"], given["copies"], given["every_s"] or 0, rows,
                given["advice"], whose + given["notes"])


def _read_history(given: Row, runs: List[Run]) -> History:
    failed = [{case["case"] for case in run.cases if case.failed} for run in runs]
    rows = [Case({**row, RUN: runs[row["run_index"]].name,
                  "failed": row["case"] in failed[row["run_index"]]}, runs[row["run_index"]].folder)
            for row in given["rows"]]
    return History([runs[run["run_index"]] for run in given["runs"]], rows,
                   [(runs[change["run_index"]], change) for change in given["changes"]],
                   given["conclusion"])


def _run_names(folders: List[Path]) -> List[str]:
    """The shortest ends of the paths that tell the runs apart."""
    paths = [folder.resolve().parts for folder in folders]
    for depth in range(1, max(map(len, paths)) + 1):
        names = [str(Path(*parts[-depth:])) for parts in paths]
        if len(set(names)) == len(names):
            return names
    return [f"{parts[-1]} ({place})" for place, parts in enumerate(paths, 1)]


def _read_run(name: str, given: Row) -> Run:
    folder = Path(given["folder"])
    cases = {row["case"]: Case({**row, RUN: name}, folder, row["warning_texts"], row["timings"])
             for row in given["summary"]}
    for row in given["series"]:
        case = cases[row["case"]]
        (case.timeline if "elapsed_s" in row and "moved_bytes" in row else case.series).append(row)
    return Run(name, folder, given.get("manifest", {}), list(cases.values()))


def _read_comparison(given: Row, runs: List[Run], parameters: List[Parameter]) -> Comparison:
    old, new, axis = runs[given["baseline_run"]], runs[given["run"]], given["result"]["axis"]
    baselines, rivals = ({case["case"]: case for case in run.cases} for run in (old, new))
    pairs = []
    for pair in given["result"]["pairs"]:
        baseline, rival = baselines[pair["baseline_case"]], rivals[pair["case"]]
        # ROMIO pairs with each of ompio's fcolls, so those come from the baseline.
        borrowed = {each.name: baseline[each.name] for each in parameters
                    if not (rival[each.name] or each.optional or each.name == axis)}
        outcome = {key: pair[key] for key in ("speedup", "speedup_lo", "speedup_hi", "verdict")}
        pairs.append(Case({**rival.row, **borrowed, **outcome, "baseline": baseline[axis],
                           "baseline_status": baseline.status}, rival.folder))
    # Runs go by their place in the call, because their names are any text.
    inside = axis != RUN and len(runs) > 1
    place = f"run{given['run'] + 1}"
    figure = f"speedup-{place if axis == RUN else axis}" + (f"-in-{place}" if inside else "")
    return Comparison(axis, new.name if inside else "", figure, pairs[0]["baseline"], pairs,
                      given["result"]["advice"], given["result"]["check"])
