"""Result folders with known contents, written from docs/results.md alone."""
import csv
import io
import math
import statistics

import yaml

from harness import bench

MIB = 2**20
GIB = 2**30
USUAL = {"kernel": "write", "api": "mpiio", "ranks": 2, "shape": "4096x4096", "target": "tmp",
         "sync": "true", "pattern": "random"}


def steady(seconds, rounds=6):
    """Launches of two samples that differ by about 1%, and average `seconds`."""
    return [[seconds * (1 + 0.01 * (-1)**number)] * 2 for number in range(rounds)]


def noisy(random, seconds, rounds, repetitions=2, shift=0.18):
    """Launches that shift, of samples that are skewed and stall now and then."""
    def launch(level):
        return [level * random.lognormvariate(0, 0.2) * (1 + random.expovariate(1) * 2
                                                         if random.random() < 0.05 else 1)
                for _ in range(repetitions)]
    return [launch(seconds * random.lognormvariate(0, shift)) for _ in range(rounds)]


def log_medians(launches):
    return [math.log(statistics.median(launch)) for launch in launches]


def case(launches, **columns):
    """`launches` holds each round's times. The columns are parameters and results alike."""
    return {**USUAL, "status": "ok", "verified": "yes", "bytes": 64 * MIB, "nodes_used": 1,
            **columns, "launches": launches}


def write_table(path, rows):
    names = list(dict.fromkeys(name for row in rows for name in row))
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, names, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write_run(folder, cases, **record):
    folder.mkdir()
    summary, samples = [], []
    for number, columns in enumerate(cases):
        row = {"case": f"c{number:016x}", "file_bytes": columns["bytes"], **columns}
        launches = row.pop("launches")
        row.setdefault("rounds", len(launches))
        summary.append(row)
        samples += [{"case": row["case"], "round": index + 1, "total_s": f"{seconds:.12g}"}
                    for index, launch in enumerate(launches) for seconds in launch]
    write_table(folder / "summary.csv", summary)
    write_table(folder / "samples.csv", samples or [{"case": "", "round": "", "total_s": ""}])
    (folder / "run.yaml").write_text(yaml.safe_dump({"format": 1, **record}), encoding="utf-8")
    return folder


def rows_of(*arguments, code=0):
    """The rows that a command prints with --csv."""
    return list(csv.DictReader(io.StringIO(bench(*arguments, "--csv", code=code).stdout)))


def closing(*arguments, code=0):
    """The last paragraph that a command prints, on one line."""
    return " ".join(bench(*arguments, code=code).stdout.split("\n\n")[-1].split())
