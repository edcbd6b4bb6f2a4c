"""Result folders with known contents, and readers for what `bench plot` makes of them."""
import csv
import hashlib
import html
import itertools
import json
import math
import os
import random
import re
import statistics
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"
ROUNDS, T_QUANTILE = 6, 2.571
PHASES = {"open_s": 0.05, "transfer_s": 0.65, "sync_s": 0.25, "close_s": 0.05}
BASE = {"kernel": "write", "api": "mpiio", "ranks": "2", "shape": "1024x1024", "target": "tmp"}
RECORD = """format: 1
started_utc: 2026-01-05T09:30:00Z
command: [bench, --config, my config.yaml]
versions: {mpi: Open MPI v4.1.4, hdf5: 1.10}
hosts:
  n1: {cpu: Some CPU, cores: 4}
"""


def matrix(**axes):
    """A case for each combination. Besides parameters, a case may set any column of summary.csv."""
    lists = [values if isinstance(values, list) else [values] for values in axes.values()]
    return [{**BASE, **dict(zip(axes, map(str, point)))} for point in itertools.product(*lists)]


def write_csv(path, rows, **dialect):
    with open(path, "w", newline="", encoding="utf-8") as file:
        columns = dict.fromkeys(["case", *(column for row in rows for column in row)])
        writer = csv.DictWriter(file, list(columns), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def measure(row, speed, noise):
    """Fills in a row's times, and returns its samples."""
    mib = row["bytes"] / 2**20
    times = [mib / speed * noise.lognormvariate(0, 0.06) for _ in range(ROUNDS)]
    typical, mean = statistics.geometric_mean(times), statistics.mean(times)
    reach = math.exp(T_QUANTILE * statistics.stdev(map(math.log, times)) / ROUNDS**0.5)
    row.update({phase: share * mean for phase, share in PHASES.items()}, verified="yes",
               rounds=ROUNDS, samples=ROUNDS, time_s=typical, worst_s=max(times),
               mib_s=mib / typical, mib_s_lo=mib / typical / reach, mib_s_hi=mib / typical * reach)
    return [{"case": row["case"], "round": at, "total_s": seconds}
            for at, seconds in enumerate(times, 1)]


def write_run(folder, cases, speed=lambda case: 500, series=lambda case: []):
    (folder / "logs").mkdir(parents=True)
    noise = random.Random(1)
    summary, samples, readings = [], [], []
    for case in cases:
        name = "c" + hashlib.sha256(repr(sorted(case.items())).encode()).hexdigest()[:16]
        row = {"case": name, "status": "ok", "rounds": 0,
               "bytes": 4 * math.prod(map(int, re.findall(r"\d+", case["shape"]))), **case}
        if row["status"] in ("ok", "leak"):
            samples += measure(row, speed(case), noise)
        readings += [{"case": name, "round": 1, **reading} for reading in series(case)]
        summary.append(row)
    write_csv(folder / "summary.csv", summary)
    write_csv(folder / "samples.csv", samples or [{"round": "", "total_s": ""}])
    if readings:
        write_csv(folder / "series.csv", readings)
    (folder / "run.yaml").write_text(RECORD)
    return folder


def figure_names(folder):
    names = {path.stem for path in (folder / "figures").glob("*.png")}
    assert names, f"{folder} has no figures"
    return names


def in_browser(folder, scratch, width, script):
    """What `script` returns in the report, shown so many pixels wide."""
    page = (folder / "report.html").read_text(encoding="utf-8") + (
        f"<script>onload = () => parent.answer.append(JSON.stringify((() => {{{script}}})()))"
        "</script>")
    # A window cannot be as narrow as a phone, but a frame can.
    (scratch / "frame.html").write_text(
        f'<meta charset="utf-8"><pre id="answer"></pre>'
        f'<iframe width="{width}" srcdoc="{html.escape(page)}"></iframe>', encoding="utf-8")
    shown = subprocess.run(
        ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--hide-scrollbars", f"--user-data-dir={scratch / 'browser'}",
         *(["--no-sandbox"] if os.geteuid() == 0 else []), "--dump-dom",
         (scratch / "frame.html").as_uri()],
        env={**os.environ, "LD_PRELOAD": ""}, capture_output=True, check=True, timeout=120)
    return json.loads(html.unescape(re.search('id="answer">(.*?)<', shown.stdout.decode())[1]))


class Svg:
    def __init__(self, folder, name):
        self.root = ElementTree.parse(folder / "figures" / f"{name}.svg").getroot()
        self.texts = ["".join(text.itertext()) for text in self.root.iter(f"{SVG}text")]

    def curves(self):
        """The points that each bandwidth line joins, in the picture's units: y grows downwards."""
        paths = (group.find(f"{SVG}path") for group in self.root.iter(f"{SVG}g")
                 if group.get("id", "").startswith("line-"))
        return [[(float(x), float(y)) for x, y in re.findall(r"([-\d.]+) ([-\d.]+)", stretch)]
                for path in paths if path is not None for stretch in path.get("d").split("M")[1:]]


class Report(HTMLParser):
    """The page's elements, the text of each section, and the cells of its table."""

    def __init__(self, folder):
        super().__init__()
        self.elements, self.sections, self.rows = [], {"": ""}, []
        self.section, self.in_cell = "", False
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag == "section":
            self.section = dict(attrs)["id"]
            self.sections[self.section] = ""
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")
        self.section = "" if tag == "section" else self.section

    def handle_data(self, data):
        self.sections[self.section] += data
        if self.in_cell:
            self.rows[-1][-1] += data

    @property
    def table(self):
        return [dict(zip(self.rows[0], row)) for row in self.rows[1:]]
