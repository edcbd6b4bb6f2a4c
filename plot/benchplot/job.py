"""What `bench plot` hands over: the parameter table, and the runs, already checked and filtered."""
import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Dict, List, Optional, Sequence, Tuple

Row = Dict[str, str]

# With several folders, the run is one more axis.
RUN = "run"


def number(row: Row, column: str) -> Optional[float]:
    try:
        value = float(row.get(column, ""))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


@dataclass(frozen=True)
class Parameter:
    name: str
    default: str
    tunable: bool
    optional: bool  # an empty value is a choice, such as no hints, and not "does not apply"


@dataclass(eq=False)
class Case:
    """A row of summary.csv, with its rows of samples.csv and series.csv."""

    row: Row
    folder: Path
    samples: List[Row] = field(default_factory=list)
    series: List[Row] = field(default_factory=list)

    def __getitem__(self, column: str) -> str:
        return self.row.get(column, "")

    def key(self, columns: Sequence[str]) -> Tuple[str, ...]:
        return tuple(self[column] for column in columns)

    def amount(self, column: str) -> float:
        """A positive figure, or 0 where there is none."""
        return max(number(self.row, column) or 0.0, 0.0)

    @property
    def status(self) -> str:
        return self["status"]

    @property
    def failed(self) -> bool:
        return self.status not in ("ok", "skipped")

    @property
    def seconds(self) -> float:
        """The typical pass, or 0. A case that moves no bytes has this and no speed."""
        return self.amount("time_s") if self.status in ("ok", "leak") else 0.0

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
    cases: List[Case]


@dataclass
class Job:
    executable: str
    output: Path
    where: List[str]
    parameters: List[Parameter]
    runs: List[Run]

    @property
    def cases(self) -> List[Case]:
        return [case for run in self.runs for case in run.cases]


def read_job(data: bytes) -> Job:
    # Paths need not be UTF-8, and must come out as they went in.
    given = json.loads(data.decode("utf-8", "surrogateescape"))
    parameters = [Parameter(**entry) for entry in given["parameters"]]
    folders = [Path(run["folder"]) for run in given["runs"]]
    names = _run_names(folders)
    return Job(given["executable"], Path(given.get("output", folders[0])), given["where"],
               [Parameter(RUN, "", False, False), *parameters],
               [_read_run(name, run) for name, run in zip(names, given["runs"])])


def _run_names(folders: List[Path]) -> List[str]:
    """The shortest ends of the paths that tell the runs apart."""
    paths = [folder.resolve().parts for folder in folders]
    for depth in range(1, max(map(len, paths)) + 1):
        names = [str(Path(*parts[-depth:])) for parts in paths]
        if len(set(names)) == len(names):
            return names
    return [f"{parts[-1]} ({place})" for place, parts in enumerate(paths, 1)]


def _read_run(name: str, given: Dict[str, Any]) -> Run:
    folder = Path(given["folder"])
    cases = [Case({**row, RUN: name}, folder) for row in given["summary"]]
    by_id = {case["case"]: case for case in cases}
    for row in given["samples"]:
        by_id[row["case"]].samples.append(row)
    for row in given["series"]:
        by_id[row["case"]].series.append(row)
    return Run(name, folder, cases)
