"""Steers tests/preload/faults.c, and looks at what a run has left behind."""
import tempfile
from pathlib import Path

from harness import BUILD

APIS = ["mpiio", "hdf5", "netcdf", "pnetcdf", "posix"]


def fault(kind, within="MPI_File_write_at_all", **conditions):
    """The `env` of a case. `rank=1` becomes FAULT_RANK, and so on."""
    return {"LD_PRELOAD": str(BUILD / "tests" / "preload" / "faults.so"), "FAULT": kind,
            "FAULT_IN": within,
            **{f"FAULT_{name.upper()}": value for name, value in conditions.items()}}


def slow_storage(**delays):
    """The `env` of a case under tests/preload/slow_storage.c. `call=5` becomes SLOW_CALL."""
    return {"LD_PRELOAD": str(BUILD / "tests" / "preload" / "slow_storage.so"),
            **{f"SLOW_{name.upper()}": value for name, value in delays.items()}}


def storage(**settings):
    """The `env` of a case under tests/preload/storage.c."""
    return {"LD_PRELOAD": str(BUILD / "tests" / "preload" / "storage.so"),
            **{f"STORAGE_{name.upper()}": value for name, value in settings.items()}}


def warnings(row):
    return dict(entry.split(": ", 1) for entry in row["warnings"].split("; ") if entry)


def log_of(run, row):
    return (run.folder / row["log"]).read_text(encoding="utf-8", errors="replace")


def leftovers(run, target):
    """Files in the target, and processes and folders elsewhere that bear the run's id."""
    run_id = str(run.record["id"])
    found = list(target.iterdir())
    for folder in (tempfile.gettempdir(), "/dev/shm"):
        found += Path(folder).glob(f"*{run_id}*")
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] * (run_id.encode() in path.read_bytes())
        except OSError:
            continue
    return found
