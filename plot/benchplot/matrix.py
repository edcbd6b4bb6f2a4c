"""Which parameters a set of cases varies, and how to group, order and name the cases by them."""
import math
import re
from typing import Dict, List, Sequence, Tuple

from . import words
from .results import RUN, Case, Parameter

Key = Tuple[str, ...]

# The size of a single array, and that of a workload file's arrays.
SIZES = ("shape", "scale")
_SHAPE = re.compile(r"[0-9]{1,19}(x[0-9]{1,19}){0,9}")
_WORD = re.compile(r"[A-Za-z][\w:+.-]+")
# Values that say nothing without their parameter's name.
_VAGUE = {"all", "auto", "bit", "byte", "core", "default", "false", "none", "one", "rank", "true"}
# Parameters that, unless given, are set by others.
_IMPLIED_BY = {"layout": ("filter", "records", "api"), "iterations": ("kernel",)}


def elements(value: str) -> int:
    """The product of a shape or a plain count; 0 for any other text."""
    return math.prod(map(int, value.split("x"))) if _SHAPE.fullmatch(value) else 0


def group(cases: Sequence[Case], axes: Sequence[str]) -> Dict[Key, List[Case]]:
    groups: Dict[Key, List[Case]] = {}
    for case in cases:
        groups.setdefault(case.key(axes), []).append(case)
    return groups


def values(cases: Sequence[Case], axis: str) -> List[str]:
    """Without the empty one, in order of appearance."""
    found = dict.fromkeys([case.row.get(axis) for case in cases])
    return [str(value) for value in found if value]


def without(axes: Sequence[str], unwanted: Sequence[str]) -> List[str]:
    return [axis for axis in axes if axis not in unwanted]


class Matrix:
    """Some cases. `axes` are the parameters that tell them apart, in the table's order."""

    def __init__(self, parameters: Sequence[Parameter], cases: Sequence[Case]) -> None:
        self.parameters = {parameter.name: parameter for parameter in parameters}
        names = list(self.parameters)
        seen = dict(zip(names, map(dict.fromkeys, zip(*(case.key(names) for case in cases)))))
        self._values = {name: [value for value in seen.get(name, ()) if value]
                        for name in self.parameters}
        self._ever_empty = {name for name, found in seen.items() if "" in found}
        self.axes = self._find_axes(cases)
        self.cases = self.ordered(cases, self.axes)

    def narrowed(self, cases: Sequence[Case]) -> "Matrix":
        return Matrix(list(self.parameters.values()), cases)

    def by_kernel(self) -> List["Matrix"]:
        """Kernels do different work, so their speeds never share a scale."""
        return [self.narrowed(cases) for cases in group(self.cases, ["kernel"]).values()]

    @property
    def tunables(self) -> List[str]:
        return [axis for axis in self.axes if self.parameters[axis].tunable]

    @property
    def choices(self) -> List[str]:
        """The axes whose values are rivals for the same work, the most telling first."""
        return [axis for axis in (RUN, "label", *self.tunables, "api", "target")
                if axis in self.axes]

    def _find_axes(self, cases: Sequence[Case]) -> List[str]:
        axes = [name for name, found in self._values.items()
                if len(found) > 1 or (found and name in self._ever_empty)]
        distinct = len(group(cases, axes))
        for name in axes[::-1]:
            others = without(axes, [name])
            if self._may_follow(name, others, cases) and len(group(cases, others)) == distinct:
                axes = others
        return axes

    def _may_follow(self, name: str, others: Sequence[str], cases: Sequence[Case]) -> bool:
        """A shape that was paired with each rank count is a choice, and has to stay in sight."""
        parameter = self.parameters[name]
        if "workload" in others and (len(group(cases, ["workload", name]))
                                     == len(group(cases, ["workload"]))):
            return True
        if parameter.optional:
            return False
        if self._values[name] == [parameter.default]:
            return True
        if name in _IMPLIED_BY:
            causes = _IMPLIED_BY[name]
            return len(group(cases, causes)) == len(group(cases, [name, *causes])) and any(
                cause in others for cause in causes if cause != "api")
        return not parameter.default and (len(self._values[name]) == 1 or any(
            all(case[name] in ("", case[other]) for case in cases) for other in others))

    def ordered(self, cases: Sequence[Case], axes: Sequence[str]) -> List[Case]:
        """Counts and shapes by size; other values as the config listed them."""
        places = [{value: (0 if axis == RUN else elements(value), place)
                   for place, value in enumerate(self._values[axis])} for axis in axes]
        return sorted(cases, key=lambda case: [
            of_axis.get(value, (0, -1)) for of_axis, value in zip(places, case.key(axes))])

    def split(self, most: int, first: Sequence[str], among: Sequence[str]) -> List[str]:
        """Axes of `among` with at most `most` combinations, taking those in `first` first."""
        taken: List[str] = []
        for axis in dict.fromkeys(first):
            if axis in among and len(group(self.cases, [*taken, axis])) <= most:
                taken.append(axis)
        return [axis for axis in among if axis in taken]

    def term(self, axis: str, value: str) -> str:
        """A value in words, with its parameter unless it speaks for itself."""
        name = words.parameter(axis)
        if axis == "shape" and elements(value):
            return value.replace("x", "×") if "x" in value else f"{value} elements"
        if axis == "target":
            return f"on {words.shorten(value, 45)}"
        if self._speaks_for_itself(axis, value):
            return words.shorten(value, 48)
        if value == "default":
            return f"default {name}"
        if value in ("true", "false", "none", ""):
            return f"{'with' if value == 'true' else 'no'} {name}"
        noun, _, rest = name.partition(" ")
        if value.isdigit() and elements(value) and noun.endswith("s"):
            return f"{words.count(elements(value), noun[:-1])} {rest}".strip()
        return words.shorten(f"{name} {value.replace('=', ': ')}", 48)

    def _speaks_for_itself(self, axis: str, value: str) -> bool:
        shared = any(value in self._values[other] for other in self.axes if other != axis)
        return bool(value) and (axis in (RUN, "label", "workload") or (
            bool(_WORD.fullmatch(value)) and value not in _VAGUE and not shared))

    def terms(self, case: Case, axes: Sequence[str]) -> List[str]:
        return [self.term(axis, case[axis]) for axis in axes if self._worth_saying(axis, case)]

    def _worth_saying(self, axis: str, case: Case) -> bool:
        """Where many axes vary, the defaults would drown the values that were chosen."""
        value = case[axis]
        return bool(value) and (
            len(self.axes) <= 4 or value != self.parameters[axis].default
            or axis in ("ranks", "target", *SIZES) or self._speaks_for_itself(axis, value))

    def name(self, case: Case, axes: Sequence[str]) -> str:
        return ", ".join(self.terms(case, axes)) or ("default" if axes else "")

    def title(self, case: Case) -> str:
        """A name for the case among all the others."""
        return self.name(case, self.axes) or self.name(
            case, ["kernel", "workload", "api", "ranks", "shape"])

    def common(self, but: str = RUN) -> str:
        """What all the cases share, apart from defaults that go without saying."""
        always = ("kernel", "api", "ranks", "shape", "dtype")
        return ", ".join(
            self.term(name, found[0]) for name, found in self._values.items()
            if len(found) == 1 and name not in (RUN, but, *self.axes)
            and name not in self._ever_empty
            and (name in always or found[0] != self.parameters[name].default))
