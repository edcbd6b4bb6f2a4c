"""Calls `bench` for the scripts that check its answers on a real machine."""
import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

Rows = list[dict[str, str]]
COMPONENTS = {"ompio": "ompio", "romio": "^ompio"}
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def call(bench: Path, *arguments: object) -> str:
    """Returns the standard output, or ends the script with the command's own message."""
    done = subprocess.run([str(word) for word in (bench, *arguments)], capture_output=True,
                          text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        sys.exit(f"bench {arguments[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def output_of(*words: object, variables: dict[str, str]) -> str:
    done = subprocess.run([str(word) for word in words], env={**os.environ, **variables},
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def free_memory(folder: Path) -> None:
    """Some machines write far faster to memory that was just freed, so all runs get some."""
    with open(folder / "ballast", "wb") as ballast:
        for _ in range(256):
            ballast.write(bytes(2 ** 20))
    (folder / "ballast").unlink()


def answer(bench: Path, *arguments: object) -> Rows:
    return list(csv.DictReader(io.StringIO(call(bench, *arguments, "--csv"))))


def run(bench: Path, folder: Path, config: dict[str, object]) -> None:
    path = folder.with_suffix(".yaml")
    path.write_text(json.dumps(config), encoding="utf-8")
    call(bench, "run", "--config", path, "--output", folder, "--strict")


def read_rows(path: Path) -> Rows:
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
