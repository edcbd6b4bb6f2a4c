"""The files that `bench plot` writes, and how they are told from the user's.

Each carries a seal: a digest of its name and contents. A file that was edited, or copied to another
name, no longer fits its seal, and so it is the user's like any other.
"""
import hashlib
import os
import re
import zlib
from pathlib import Path
from typing import Collection, List

_SEAL = b"bench plot"
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"
# Reports from before the seals start like this, and name each of their figures.
_UNSEALED_REPORT = re.compile(rb'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
                              rb'<meta name="viewport"[^>]*><title>[^<]* \xc2\xb7 bench</title>')


def _sealed(name: str, content: bytes) -> bytes:
    digest = hashlib.sha256(os.fsencode(name) + content).hexdigest().encode()
    if not name.endswith(".png"):
        return b"%s<!-- %s %s -->\n" % (content, _SEAL, digest)
    chunk = b"tEXt%s\0%s" % (_SEAL, digest)
    return b"".join([content[:-len(_PNG_END)], (len(chunk) - 4).to_bytes(4, "big"), chunk,
                     zlib.crc32(chunk).to_bytes(4, "big"), _PNG_END])


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and os.access(path, os.R_OK)


def _fits_its_seal(path: Path) -> bool:
    ending = _PNG_END if path.suffix == ".png" else b""
    if path.suffix not in (".png", ".svg", ".html") or not _is_plain_file(path):
        return False
    content = path.read_bytes()
    return _sealed(path.name, content[:-len(_sealed(path.name, ending))] + ending) == content


def _of_an_unsealed_report(report: Path, figures: Path) -> List[Path]:
    """The report, and those of its figures that nobody has touched since it was written."""
    page = report.read_bytes() if _is_plain_file(report) else b""
    if not _UNSEALED_REPORT.match(page):
        return []
    paths = [figures / f"{name.decode()}.{ending}" for ending in ("png", "svg")
             for name in re.findall(rb'<figure id="figure-([\w-]+)">', page)]
    return [*(path for path in paths
              if _is_plain_file(path) and path.stat().st_ctime <= report.stat().st_ctime), report]


def make_room(report: Path, figures: Path, wanted: Collection[Path]) -> List[Path]:
    """Removes what an earlier call wrote, which would pass for this one's. If files of the user's
    have some of the `wanted` names, it removes nothing and returns those."""
    figures.mkdir(parents=True, exist_ok=True)
    ours = [*filter(_fits_its_seal, [*figures.iterdir(), report]),
            *_of_an_unsealed_report(report, figures)]
    in_the_way = [path for path in wanted if os.path.lexists(path) and path not in ours]
    for path in [] if in_the_way else ours:
        path.unlink(missing_ok=True)
    return in_the_way


def write(path: Path, content: bytes) -> None:
    """Never replaces a file. One that is cut short would lack its seal, so it goes."""
    file = path.open("xb")
    try:
        with file:
            file.write(_sealed(path.name, content))
    except OSError:
        path.unlink()
        raise
