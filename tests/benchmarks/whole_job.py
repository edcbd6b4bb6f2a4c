#!/usr/bin/env python3
"""Runs `bench tune -- COMMAND` on programs that nobody here wrote, and prints what it proved.

It needs Debian's lammps, and an e3sm_io that was built with PnetCDF. The map is one such as
E3SM-IO's datasets/map_f_case_16p.nc.
"""
import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

from bench_runs import AS_ROOT, read_rows

MELT = """units lj
lattice fcc 0.8442
region box block 0 10 0 10 0 10
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
dump 1 all atom/mpiio 1 dump.mpiio
run 200
"""


def tune(options: argparse.Namespace, folder: Path, ranks: int, *command: object) -> None:
    words = [options.bench.resolve(), "tune", "--output", "tuned", f"--set=budget={options.budget}",
             "--", "mpirun", "--oversubscribe", "-n", ranks, *command]
    variables = {**os.environ, **AS_ROOT, "OMPI_MCA_mpi_yield_when_idle": "1"}
    start = time.monotonic()
    done = subprocess.run([str(word) for word in words], cwd=folder, env=variables,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    print(f"{done.stdout}\n{folder.name}: exit status {done.returncode} after "
          f"{time.monotonic() - start:.0f} s")
    for summary in sorted(folder.glob("tuned/**/summary.csv")):
        own, *tried = read_rows(summary)
        for row in tried if own["kernel"] == "program" else []:
            gains = [f"{float(own[key]) / float(row[key]):.2f}" if own[key] and row[key] else "none"
                     for key in ("time_s", "wall_s")]
            print(f"  {row['status']}, output {row['output'] or 'unknown'}; gain {gains[0]} in I/O "
                  f"and {gains[1]} in all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the program, such as build/bin/bench")
    parser.add_argument("--e3sm", type=Path, nargs=2, metavar=("E3SM_IO", "MAP"))
    parser.add_argument("--lammps", action="store_true")
    parser.add_argument("--ranks", type=int, default=16, help="for e3sm_io")
    parser.add_argument("--budget", default="10m")
    parser.add_argument("--target", default=tempfile.gettempdir())
    options = parser.parse_args()
    if not options.e3sm and not options.lammps:
        parser.error("give --e3sm, --lammps or both")
    with tempfile.TemporaryDirectory(dir=options.target) as scratch:
        e3sm, lammps = Path(scratch) / "e3sm_io", Path(scratch) / "LAMMPS"
        if options.e3sm:
            e3sm.mkdir()
            program, decomposition = (path.resolve() for path in options.e3sm)
            tune(options, e3sm, options.ranks, program, "-a", "pnetcdf", "-x", "canonical", "-f", 0,
                 "-k", "-o", "f.nc", decomposition)  # without -k, it removes its output
        if options.lammps:
            lammps.mkdir()
            (lammps / "in.melt").write_text(MELT, encoding="utf-8")
            tune(options, lammps, 2, "lmp", "-in", "in.melt")


if __name__ == "__main__":
    main()
