"""Follows the manual as a reader would, page after page in one folder, so that it cannot rot.

A command runs at a small size and without its cluster. A run whose folder no page goes on to use
is only expanded by --dry-run. The long searches, which have tests of their own, are only parsed.
"""
import re
import shlex
import subprocess

import pytest
from datafiles import field, write_netcdf
from driver_support import MPI_ENV, MPIRUN
from harness import ROOT, Run, bench, compile_like_bench
from synthetic import case, steady, write_run

pytestmark = pytest.mark.stack_independent

README = ROOT / "README.md"
PAGES = [*dict.fromkeys(ROOT / name for name in re.findall(
    r"\((docs/[\w-]+\.md)\)", README.read_text().partition("\n## The manual")[2])), README]
ENV = {**MPI_ENV, "OMPI_MCA_pml": "ob1"}
SMALL = ["rounds=1", "repetitions=1", "warmup=0", "ranks=2", "oversubscribe=true"]
SMALLER = {"capacity.yaml": ["shape=256x4096", "io=romio"], "analysis.yaml": ["pieces=1"],
           "temp.yaml": ["ranks=1"]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    for block in blocks(page, "sh"):
        for line in re.split(r"\n|&&", block.replace("\\\n", " ")):
            if words := shlex.split(line, comments=True):
                yield words


def settings(*words):
    return [word for setting in words for word in ("--set", setting)]


def value(words, option):
    return words[words.index(option) + 1] if option in words else None


class Reader:
    """Has what the manual takes for granted: a program, a data file and some earlier runs."""

    def __init__(self, folder):
        self.folder, self.seen = folder, set()
        for name in ("scratch", "results", "results/nightly-my"):
            (folder / name).mkdir()
        compile_like_bench("model.c", folder / "model")
        write_netcdf(folder / "ocean.nc", {"temp": field((64, 64))})
        for name in ("before", "after", "nightly-my/1", "nightly-my/2", "nightly-my/3"):
            write_run(folder / "results" / name, [case(steady(1))])

    def bench(self, *words):
        return bench(*words, cwd=self.folder, env={**ENV, "SCRATCH": str(self.folder / "scratch")})

    def expand(self, *words):
        assert re.search(r"\d+ of [1-9]\d* cases? would run", self.bench(*words).stdout), words

    def save_and_expand(self, config):
        named = re.match(r"# (\S+\.yaml)\n", config)
        name = named[1] if named else "example.yaml"
        (self.folder / name).write_text(config)
        given = ["--set", f"workload={name}"] if "\narrays:" in config else ["--config", name]
        self.expand(*given, "--dry-run")

    def follow(self, words):
        if words[0] == ".":
            subprocess.run(["sh", "-ec", f". ./{words[1]}"], cwd=self.folder, check=True)
        elif words[0].startswith("scripts/"):
            assert (ROOT / words[0]).is_file()
        elif words[0] in ("bench", "srun", "salloc") and "bench" in words:
            words = words[words.index("bench") + 1:]
            if tuple(words) not in self.seen:
                self.seen.add(tuple(words))
                self.call([each for word in words for each in self.as_the_shell(word)])

    def as_the_shell(self, word):
        if word.endswith("/*/"):
            return sorted(path for path in (self.folder / word[:-3]).iterdir() if path.is_dir())
        return [word.replace("$SCRATCH", str(self.folder / "scratch"))]

    def call(self, words):
        if "|" in words:
            assert self.bench(*words[:words.index("|")]).stdout
        elif ">" in words:
            (self.folder / words[-1]).write_text(self.bench(*words[:-2]).stdout)
        elif "--" in words:
            self.on_the_program(words[:words.index("--")], words[-1])
        elif words[0] in ("doctor", "shrink"):
            assert "Usage" in self.bench(*words, "--help").stdout
        elif words[0] == "tune":
            assert "Usage" in self.bench(*words, "--help").stdout
            self.expand(*words[1:], "--dry-run")
        elif words[0] in ("explain", "--resume"):
            assert self.bench(*words, *settings("rounds=2")).stdout
        elif not words[0].startswith("-"):
            assert self.bench(*words).stdout
        elif "--output" in words:
            self.bench(*words, *settings(*SMALL, *SMALLER.get(value(words, "--config"), [])))
            assert Run(self.folder / value(words, "--output")).rows(status="ok")
        else:
            self.expand(*words, *([] if "--dry-run" in words else ["--dry-run"]))

    def on_the_program(self, words, program):
        fewer = settings("rounds=1") if words[0] == "try" else []
        self.bench(*words, *fewer, "--", *MPIRUN, "-n", 2, program)
        assert (self.folder / "out" / "field").stat().st_size


def test_the_manuals_configs_and_commands_work(tmp_path):
    reader = Reader(tmp_path)
    for page in PAGES:
        for config in blocks(page, "yaml"):
            reader.save_and_expand(config)
        for words in commands(page):
            print(page.name, *words)
            reader.follow(words)
    listed = bench("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    shown = {"run", *(words[0] for words in reader.seen)}
    assert shown >= set(re.findall(r"^  (\w+)", listed, re.M)) > {"run"}
