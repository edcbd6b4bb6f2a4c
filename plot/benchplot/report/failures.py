"""Failed cases with their logs, and skipped ones with their reasons."""
import os
from typing import Sequence

from .. import words
from ..job import Case
from ..sweep import Sweep, group
from .markup import Html, badge, join, tag

# Bytes of log text: for one case, and for the page.
MOST_FOR_ONE = 32_000
MOST_IN_ALL = 2_000_000


def _read_log(case: Case, most: int) -> str:
    """The log's start and end. A result folder may be a stranger's, so nothing outside is read."""
    path = (case.folder / case["log"]).resolve()
    if case.folder.resolve() not in path.parents:
        raise OSError("it lies outside the run's folder")
    if not path.is_file():
        raise OSError("there is no such file")
    with path.open("rb") as file:
        excess = os.fstat(file.fileno()).st_size - most
        text = file.read(most // 4 if excess > 0 else most)
        if excess > 0:
            file.seek(excess, os.SEEK_CUR)
            text += f"\n[… {words.size(excess)} left out …]\n".encode() + file.read(most)
    return text.decode("utf-8", "replace").replace("\r\n", "\n")


def _log(case: Case, most: int) -> Html:
    if not case["log"]:
        return join()
    try:
        return join(tag("p", case["log"], class_="quiet"),
                    tag("pre", _read_log(case, most) or "(empty)", tabindex="0"))
    except (OSError, RuntimeError) as error:  # the second is a loop of links
        return tag("p", f"The log {case['log']} is not shown: {error}.", class_="quiet")


def failures(sweep: Sweep, cases: Sequence[Case]) -> Html:
    most = min(MOST_FOR_ONE, MOST_IN_ALL // len(cases))
    return join(*(
        tag("details",
            tag("summary", badge(case.status), " ", tag("strong", sweep.title(case)), ": ",
                case["reason"]),
            tag("p", f"Case {case['case']}", class_="quiet"), _log(case, most),
            open="open" if len(cases) <= 3 else "")
        for case in cases))


def skips(sweep: Sweep, cases: Sequence[Case]) -> Html:
    return join(*(
        tag("details",
            tag("summary", tag("strong", words.count(len(alike), "case")), ": ", reason),
            tag("ul", *(tag("li", sweep.title(case)) for case in alike)))
        for (reason,), alike in group(cases, ["reason"]).items()))
