"""Numbers and users' text, as people read them."""
import math
import re
import textwrap
from typing import Sequence, Tuple

_BYTE_UNITS = [(1024.0 ** power, name)
               for power, name in enumerate(("B", "KiB", "MiB", "GiB", "TiB", "PiB"))]
_TIME_UNITS = [(1e-6, "µs"), (1e-3, "ms"), (1.0, "s"), (60.0, "min"), (3600.0, "h")]
_PARAMETERS = {"api": "library", "btl": "transport", "decomp": "decomposition",
               "dtype": "data type", "fcoll": "collective algorithm", "io": "MPI-IO component",
               "mca": "MCA setting", "env": "environment", "pml": "messaging layer",
               "direct": "direct I/O"}
# Parameters whose values are names that say what they are.
_NAMES = ("api", "io", "pml", "target")
_SETTING = r"\b[a-z_]+=[\w+-]+(?:[.:][\w+-]+)*(?![\w=])"
_TO_TYPE = "".join(f"(?<!{lead} )" for lead in ("--set", "--where", "measure with", "it with"))
_SETTINGS = re.compile(rf"(?<![\w.=;/-]){_TO_TYPE}{_SETTING}(?: {_SETTING})*")
# What neither XML nor UTF-8 can hold, and what moves a terminal's cursor.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def shorten(text: str, width: int) -> str:
    """One printable line. The middle goes, because similar names tend to differ at an end."""
    line = printable(" ".join(text.split()))
    if len(line) <= width:
        return line
    return line[:width // 2] + "…" + line[len(line) - (width - 1) // 2:]


def wrap(text: str, width: int, most_lines: int = 3) -> str:
    return "\n".join(textwrap.wrap(shorten(text, width * most_lines - width // 4), width,
                                   break_on_hyphens=False))


def parameter(name: str) -> str:
    return _PARAMETERS.get(name, name.replace("_", " "))


def _setting(text: str) -> str:
    name, _, value = text.partition("=")
    if name == "ranks" and value.isdigit():
        return count(int(value), "rank")
    if value == "default":
        return f"the default {parameter(name)}"
    return value if name in _NAMES else f"{parameter(name)} {value}"


def plain(text: str) -> str:
    """Spells out a sentence's settings: "io=romio decomp=rows" is "romio and decomposition rows".
    Options to type stay as they are."""
    def spell(found: "re.Match[str]") -> str:
        *others, last = map(_setting, found[0].split())
        return f"{', '.join(others)} and {last}" if others else last
    return _SETTINGS.sub(spell, text)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def figure(value: float) -> str:
    """Three digits or more, without an exponent: 0.0123, 12.3, 12,345."""
    if value == 0:
        return "0"
    decimals = min(max(0, 2 - math.floor(math.log10(abs(value)))), 9)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def _unit(value: float, units: Sequence[Tuple[float, str]]) -> Tuple[float, str]:
    return max((unit for unit in units if unit[0] <= abs(value)), default=units[0])


def byte_unit(value: float) -> Tuple[float, str]:
    return _unit(value, _BYTE_UNITS)


def time_unit(value: float) -> Tuple[float, str]:
    return _unit(value, _TIME_UNITS)


def size(value: float) -> str:
    scale, name = byte_unit(value)
    return f"{figure(value / scale)} {name}"


def duration(value: float) -> str:
    scale, name = time_unit(value)
    return f"{figure(value / scale)} {name}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"
