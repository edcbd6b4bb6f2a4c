"""Configs as people type them, through the real program."""
import json
import re
import resource
import subprocess

import h5py
import numpy
import pytest
import yaml

from harness import BENCH, Run, bench

pytestmark = pytest.mark.stack_independent

CLEAN = """\
rounds: 3
timeout: 90
oversubscribe: true
matrix:
  api: hdf5
  ranks: [1, 2]
  io: ompio
  shape: 1000x300
  filter: zlib
  alignment: 4194304
  label: café
"""

SPELLINGS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-be"),
    "json": json.dumps(yaml.safe_load(CLEAN), indent="\t").encode(),
    "anchors": CLEAN.replace("matrix:", "x-base: &base").encode() + b"matrix: [{<<: *base}]",
    **{typed: CLEAN.replace(clean, typed).encode() for clean, typed in [
        ("[1, 2]", "['1', \"2\"]"), ("[1, 2]", "1..2"), ("ompio", "OMPIO"), ("zlib", "gzip"),
        ("1000x300", "1_000 x 300"), ("1000x300", "1e3x3e2"), ("4194304", "4 MiB"), ("90", "90s"),
    ]},
}


def listed_ids(*arguments, **options):
    ids = re.findall(r"\bc[0-9a-f]{16}\b", bench("--dry-run", *arguments, **options).stdout)
    assert ids
    return list(dict.fromkeys(ids))


def write(folder, contents):
    path = folder / "typed.yaml"
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return path


@pytest.fixture(scope="module")
def clean_ids(tmp_path_factory):
    ids = listed_ids("--config", write(tmp_path_factory.mktemp("clean"), CLEAN))
    assert len(ids) == 2
    return ids


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_cases_of_the_clean_form(tmp_path, clean_ids, spelling):
    assert listed_ids("--config", write(tmp_path, SPELLINGS[spelling])) == clean_ids


def test_set_alone_gives_the_cases_of_the_file(clean_ids):
    words = ["api=hdf5", "ranks=1,2", "io=ompio", "shape=1000x300", "filter=zlib",
             "alignment=4MiB", "label=café", "oversubscribe=true"]
    assert listed_ids(*(f"--set={word}" for word in words)) == clean_ids


def test_set_replaces_an_axis_of_the_file(tmp_path, clean_ids):
    assert listed_ids("--config", write(tmp_path, CLEAN), "--set", "ranks=2") == clean_ids[1:]


@pytest.mark.parametrize("clean, typed, line, parts", [
    ("io: ompio", "io: omipo", 7, ["io", "did you mean 'ompio'", "romio"]),
    ("  filter", "  fitler", 9, ["did you mean 'filter'"]),
    ("  io: ompio", "  api: mpiio", 7, ["duplicate key 'api', first on line 5"]),
    ("  io: ompio", "\tio: ompio", 7, ["tab"]),
    ("  io: ompio", "  rounds: 1", 7, ["belongs at the top level"]),
    ("4194304", "4M", 10, ["alignment", "4M"]),
    ("1000x300", "[1000, 300]", 8, ["ambiguous", "1000x300"]),
])
def test_a_mistake_is_named_before_anything_runs(tmp_path, clean, typed, line, parts):
    path = write(tmp_path, CLEAN.replace(clean, typed))
    done = bench("--config", path, "--output", tmp_path / "run", code=2)
    for part in [f"{path}:{line}: ", *parts]:
        assert part in done.stderr
    assert not done.stdout and not (tmp_path / "run").exists()


def numbers(count):
    return str(list(range(1, count + 1)))


OVERSIZED = {
    "limit of 1.00 MiB": "# " + "x" * 2**20,
    "limit of 32 levels": "matrix: " + "[" * 1000000,
    "aliases expand beyond": "x-0: &a0 [x]\n" + "".join(
        f"x-{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}]\n" for i in range(25)),
    "limit of 100000 cases": "matrix: {shape: 8, %s}" % ", ".join(
        f"{key}: {numbers(1000)}" for key in ("records", "variables", "steps")),
    "more entries than the limit": "exclude: [" + "{api: hdf5}," * 80000 + "]",
    "duplicate key 'k0'": "".join(f"k{i % 90000}: 1\n" for i in range(90001)),
    "%TAG is not supported": "".join(f"%TAG !{i}! x\n" for i in range(60000)) + "---\na: 1",
}


@pytest.mark.parametrize("message", OVERSIZED)
def test_limits_are_refused_in_little_memory(tmp_path, message):
    done = subprocess.run(
        [BENCH, "--config", write(tmp_path, OVERSIZED[message]), "--dry-run"], timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (256 * 2**20,) * 2),
        capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr


def test_odd_paths_and_shell_syntax_stay_text(tmp_path):
    target = tmp_path / "mes données $(touch ran) $X"
    target.mkdir()
    label = "`touch ran`; $(touch ran)"
    path = write(tmp_path, yaml.safe_dump({
        "targets": {"home": "~/" + target.name.replace("$X", "$$X"), "lustre": "${NO_SUCH}/x"},
        "rounds": 1, "repetitions": 1,
        "matrix": {"shape": "8x8", "ranks": 1, "pml": "ob1", "label": label, "env": {"A": label}},
    }))
    bench("--config", path, cwd=tmp_path, env={"HOME": str(tmp_path)})
    [folder] = (tmp_path / "results").glob("typed-*")
    run = Run(folder)
    assert run.row(target="home", label=label)["status"] == "ok"
    assert run.row(target="lustre")["status"] == "skipped"
    assert "$NO_SUCH is not set" in run.row(target="lustre")["reason"]
    assert not list(tmp_path.rglob("ran"))

    # The record's config is a config in its own right, also after another YAML library's pass.
    recorded = write(tmp_path, yaml.safe_dump(run.record["config"]))
    assert sorted(listed_ids("--config", recorded)) == sorted(row["case"] for row in run.summary)


def test_a_sample_is_found_beside_its_config(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    with h5py.File(folder / "a.h5", "w") as file:
        file["v"] = numpy.arange(64, dtype="float32").reshape(8, 8)
    path = write(folder, "matrix: {shape: 8x8, ranks: 1, pattern: 'sample:a.h5:v'}")
    absolute = listed_ids("--config", path, "--set", f"pattern=sample:{folder}/a.h5:v")
    assert listed_ids("--config", "project/typed.yaml", cwd=tmp_path) == absolute


def test_a_parameter_without_effect_is_named():
    done = bench("--set", "api=hdf5,posix", "--set", "shape=64x64", "--set", "chunk=16x16",
                 "--set", "exchange=packed", "--dry-run")
    assert "exchange has no effect" in done.stderr and "chunk" not in done.stderr
    assert "All cases, where it applies:" in done.stdout
