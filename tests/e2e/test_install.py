"""What people get from a tarball or a build: the program, its files, its manual, its completion."""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BENCH, BUILD, ROOT, Run, bench

anywhere = pytest.mark.stack_independent
SMALL_QUICK = ["quick.yaml", "--set=rounds=1", "--set=shape=64x64", "--set=pml=ob1",
               "--set=io=ompio"]


def call(*words, cwd=None, env=None, code=0):
    done = subprocess.run([str(word) for word in words], cwd=cwd, env={**os.environ, **(env or {})},
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=900)
    assert done.returncode == code, done.stdout
    return done.stdout


def build_option(name):
    options = json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text())
    return next(option["value"] for option in options if option["name"] == name)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The tree as it is now, committed: it may have changes, or come from a tarball itself."""
    folder = tmp_path_factory.mktemp("repository")
    call("git", "init", "--bare", folder)
    git = ["git", "--git-dir", folder, "--work-tree", ROOT, "-c", "commit.gpgsign=false",
           "-c", "user.name=test", "-c", "user.email=test@localhost"]
    call(*git, "add", "--all", cwd=ROOT)
    call(*git, "commit", "--no-verify", "--message", "Snapshot", cwd=ROOT)
    return folder


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """The prefix of a full installation of this build, which has been moved since."""
    folder = tmp_path_factory.mktemp("moved")
    call("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder)
    return Path(f"{folder}{build_option('prefix')}").rename(folder / "moved préfix")


@pytest.fixture(scope="module")
def bare_from_tarball(repository, tmp_path_factory):
    """The program without any optional library, in folders of unusual depth. Its source is gone."""
    folder = tmp_path_factory.mktemp("bare")
    call("git", "clone", repository, folder / "clone")
    call("meson", "setup", "build", "-Dauto_features=disabled", cwd=folder / "clone")
    call("meson", "dist", "-C", "build", "--no-tests", cwd=folder / "clone")
    [tarball] = (folder / "clone" / "build" / "meson-dist").glob("*.tar.xz")
    shutil.unpack_archive(tarball, folder)
    [source] = folder.glob("bench-*")
    call("meson", "setup", "build", "--prefix", folder / "prefix", "-Doptimization=0",
         "-Ddebug=false", f"-Dwerror={json.dumps(build_option('werror'))}",
         "-Dauto_features=disabled", "--bindir=arch/bin", "--datadir=common/data", cwd=source)
    call("meson", "install", "-C", "build", cwd=source)
    for gone in (source, folder / "clone"):
        shutil.rmtree(gone)
    return folder / "prefix" / "arch" / "bin" / "bench"


def run_quick_and_plot(program, folder):
    call(program, "--config", *SMALL_QUICK, "--set=ranks=1", "--output=run", cwd=folder)
    call(program, "plot", "run", cwd=folder)
    assert (folder / "run" / "report.html").is_file() and os.listdir(folder / "run" / "figures")
    return Run(folder / "run")


@anywhere
def test_a_moved_installation_runs_and_plots(moved, tmp_path):
    (tmp_path / "link").symlink_to(moved / "bin" / "bench")
    run = run_quick_and_plot(tmp_path / "link", tmp_path)
    assert {row["api"] for row in run.rows(status="ok", verified="yes")} == {
        "mpiio", "hdf5", "netcdf", "pnetcdf", "posix"}


@anywhere
def test_installation_holds_every_shipped_file(moved):
    share = moved / "share"
    assert sorted(os.listdir(share / "bench" / "configs")) == sorted(os.listdir(ROOT / "configs"))
    for path in ["man/man1/bench.1", "bash-completion/completions/bench", "bench/bench.sbatch",
                 "doc/bench/install.md", "doc/bench/CHANGELOG.md", "doc/bench/LICENSE"]:
        assert (share / path).is_file()


@anywhere
def test_installed_program_preloads_its_recorder(bare_from_tarball, moved, tmp_path):
    words = ["record", "--output", "seen", "--", "cat", "/proc/self/maps"]
    assert str(bare_from_tarball.parents[2]) in call(bare_from_tarball, *words, cwd=tmp_path)
    assert "without spaces" in call(moved / "bin" / "bench", *words, cwd=tmp_path, code=2)


@anywhere
def test_a_tarballs_version_has_no_commit(bare_from_tarball):
    release = json.loads((BUILD / "meson-info" / "intro-projectinfo.json").read_text())["version"]
    assert call(bare_from_tarball, "--version").split()[:2] == ["bench", release]


@anywhere
def test_a_tarball_without_optional_libraries_says_what_it_lacks(bare_from_tarball, tmp_path):
    libraries = call("ldd", bare_from_tarball)
    assert "libmpi" in libraries and not re.search("hdf5|netcdf|blosc|lzf", libraries)
    run = run_quick_and_plot(bare_from_tarball, tmp_path)
    assert {row["api"] for row in run.rows(status="ok", verified="yes")} == {"mpiio", "posix"}
    for api in ["hdf5", "netcdf", "pnetcdf"]:
        assert run.rows(api=api)
        for row in run.rows(api=api):
            assert row["status"] == "skipped" and api in row["reason"].lower()


@anywhere
@pytest.mark.slurm
def test_batch_script_runs_and_plots_on_two_nodes(moved, tmp_path):
    call(ROOT / "tests" / "cluster" / "mini-slurm", 2, "sbatch", "--wait",
         moved / "share" / "bench" / "bench.sbatch", *SMALL_QUICK, "--set=ranks=max",
         "--set=api=mpiio", f"--set=targets.tmp={tmp_path}", cwd=tmp_path,
         env={"PATH": f"{moved / 'bin'}:{os.environ['PATH']}"})
    run = Run(tmp_path / "results" / "quick-1")
    assert run.rows(status="ok", ranks=8, nodes_used=2), (tmp_path / "bench-1.log").read_text()
    assert (run.folder / "report.html").is_file()


def test_installed_program_loads_the_libraries_that_it_was_built_with(tmp_path):
    def libraries(program, env):
        return set(map(os.path.realpath, re.findall(r"=> (\S+)", call("ldd", program, env=env))))

    call("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", tmp_path)
    installed = f"{tmp_path}{build_option('prefix')}/{build_option('bindir')}/bench"
    expected = libraries(BENCH, {})
    assert any("libmpi" in path for path in expected)
    assert libraries(installed, {"LD_LIBRARY_PATH": ""}) == expected


@anywhere
def test_serial_hdf5_is_left_out_or_refused(tmp_path):
    (tmp_path / "hdf5.h").write_text("#define H5_VERS_MAJOR 1\n")
    (tmp_path / "hdf5.pc").write_text(
        f"Name: HDF5\nDescription: serial\nVersion: 1.14.0\nCflags: -I{tmp_path}\n")
    env = {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": "", "CPATH": str(tmp_path)}
    setup = ["meson", "setup", "-Dtests=disabled"]

    summary = call(*setup, tmp_path / "auto", ROOT, env=env)
    assert re.search("parallel HDF5 *: LEFT OUT.*not a parallel", summary)
    assert re.search("parallel netCDF-4 *: LEFT OUT.*parallel HDF5", summary)
    assert "is not a parallel build" in call(*setup, "-Dhdf5=enabled", tmp_path / "wanted", ROOT,
                                             env=env, code=1)


def listed(heading, *command):
    """The names under one heading of a help text."""
    section = re.search(rf"^{heading}:\n((?: .*\n)+)", bench(*command, "--help").stdout, re.M)
    return re.findall(r"^  (\S+)", section[1], re.M) if section else []


def options_in(text):
    return set(re.findall(r"--[a-z-]+", text))


@anywhere
def test_man_page_has_every_command_with_its_options():
    page = (ROOT / "docs" / "bench.1").read_text().replace("\\-", "-")
    sections = {}
    for section in re.split(r"^\.S[SH] ", page, flags=re.M):
        command = re.match(r'"bench (\w+)', section)
        if command:
            sections[command[1]] = options_in(section)
    commands = listed("Commands")
    assert "run" in commands
    for command in commands:
        assert sections.get(command) == set(listed("Options", command)) - {"--help"}, command
    assert options_in(bench("--help").stdout) <= options_in(page)


def complete(*words, cwd=ROOT / "docs"):
    script = '''source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _bench "$1"; printf '%s\\n' "${COMPREPLY[@]}"'''
    return call("bash", "-c", script, ROOT / "scripts" / "bench.bash", BENCH, *words,
                cwd=cwd).splitlines()


@anywhere
@pytest.mark.parametrize("words, offers", [
    (["pl"], ["plan", "plot"]),
    (["--dr"], ["--dry-run"]),
    (["--vers"], ["--version"]),
    (["--keep", "--ou"], ["--output"]),
    (["compare", "run", "--base"], ["--baseline"]),
    (["plot", "--dr"], [""]),
    (["--config", "qui"], ["quick.yaml"]),
    (["run", "--config", "=", "qui"], ["quick.yaml"]),
    (["--set", "roun"], ["rounds="]),
    (["--set", "dty"], ["dtype="]),
    (["plot", "run", "--where", "dty"], ["dtype="]),
    (["compare", "run", "--by", "dty"], ["dtype"]),
    (["compare", "run", "--by", "roun"], [""]),
])
def test_completion(words, offers):
    assert sorted(complete(*words)) == offers


@anywhere
def test_completion_offers_configs_and_folders_at_hand(tmp_path):
    (tmp_path / "my own.yaml").touch()
    (tmp_path / "my.csv").touch()
    (tmp_path / "mypath").mkdir()
    assert sorted(complete("--config", "my", cwd=tmp_path)) == ["my own.yaml", "mypath"]
