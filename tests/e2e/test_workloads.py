"""Workloads through the harness: the shipped ones, the run's own copies, and every command."""
import csv
import re
import shutil
import subprocess

import h5py
import netCDF4
import numpy as np
import pytest
import yaml
from datafiles import read_netcdf, write_netcdf
from harness import ROOT, Run, Workspace, bench
from injection import APIS, fault
from maps import write_text_map
from synthetic import case, closing, steady, write_run

SHIPPED = sorted(path.stem for path in (ROOT / "configs" / "workloads").glob("*.yaml"))
ARRAYS = [{"name": "small", "shape": 6, "decomp": "root", "dtype": "int32"},
          {"name": "mapped", "decomp": "map:columns.txt", "variables": 2},
          {"name": "big", "shape": "64x64"}]


def csv_of(*arguments):
    return list(csv.DictReader(bench(*arguments, "--csv").stdout.splitlines()))


def write_workload(folder, name="model", arrays=ARRAYS, **top):
    folder.mkdir(exist_ok=True)
    write_text_map(folder / "columns.txt", [8], [[4, 0, 2], [1, 7]])
    path = folder / f"{name}.yaml"
    path.write_text(yaml.safe_dump({**top, "arrays": arrays}))
    return str(path)


def variables_of(name):
    """The keys of each variable of a shipped workload, by the variable's name."""
    top = yaml.safe_load((ROOT / "configs" / "workloads" / f"{name}.yaml").read_text())
    arrays = [{"variables": 1, "dtype": "float32", **top, **array}
              for array in top["arrays"]]
    return {array["name"] + f"_{i}" * (array["variables"] > 1): array
            for array in arrays for i in range(array["variables"])}


def test_applications_runs_every_shipped_workload():
    config = yaml.safe_load((ROOT / "configs" / "applications.yaml").read_text())
    assert sorted(np.hstack([block["workload"] for block in config["matrix"]])) == SHIPPED
    assert len(SHIPPED) == 9 and len(variables_of("climate")) == 414
    assert len(variables_of("wrf")) == 202


def dumped_values(path, variable):
    """The first thousand, since printing millions takes ncdump seconds."""
    command = ["ncdump", "-v", variable, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as dump:
        text = dump.stdout.read(200000)
        dump.kill()
    numbers = text.partition("\ndata:")[2].partition("=")[2].partition(";")[0].split(",")[:1000]
    return np.array([number.replace("_", "-127") for number in numbers], float)  # a byte's fill


def assert_ramp(values, number, dtype):
    """Variable n of a file counts up from n."""
    assert np.array_equal(values.ravel(), (np.arange(values.size) + number).astype(dtype))


@pytest.mark.stack_independent
def test_h5py_and_ncdump_read_back_each_shipped_workload(workspace):
    """Through its own API, and through netCDF-4, which both of them read."""
    common = {"ranks": 4, "io": "romio", "pattern": "ramp", "files": "shared", "sync": False}
    run = workspace.run([
        {**common, "workload": [name for name in SHIPPED if name != "climate"]},
        {**common, "workload": "climate", "access": "aggregate"},
        {**common, "workload": [name for name in SHIPPED if name not in ("flash", "vpic")],
         "api": "netcdf", "access": "aggregate", "records": 1},
    ], "--keep", warmup=0)
    assert len(run.rows(status="ok", verified="yes") + run.rows(status="ok", verified="weak")) == 16
    assert int(run.row(workload="hacc", api="mpiio")["bytes"]) == 4 * 250000 * 38
    assert int(run.row(workload="io500-hard", api="posix")["bytes"]) == 4 * 500 * 47008
    for row in run.summary:
        wanted = variables_of(row["workload"])
        [path] = [path for path in workspace.target.rglob("*")
                  if path.is_file() and row["case"] in str(path)]
        if row["api"] in ("hdf5", "netcdf"):
            with h5py.File(path) as file:
                assert sum(file[name].nbytes for name in wanted) == int(row["bytes"])
                for number, (name, keys) in enumerate(wanted.items()):
                    assert file[name].dtype == keys["dtype"]
                    first = file[name][0 if int(row["records"] or 0) else ...]
                    assert_ramp(first, number, keys["dtype"])
        if row["api"] in ("hdf5", "netcdf", "pnetcdf"):
            name, keys = list(wanted.items())[-1]
            assert_ramp(dumped_values(path, name), len(wanted) - 1, keys["dtype"])
        path.unlink()


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """A run of two workloads, whose own files are gone."""
    workspace = Workspace(tmp_path_factory.mktemp("measured"))
    folder = workspace.folder / "my $files"
    paths = [write_workload(folder, api="hdf5"),
             write_workload(folder, "other", ARRAYS[::2], api="pnetcdf", dtype="float64")]
    run = workspace.run({"workload": [path.replace("$", "$$") for path in paths],
                         "scale": [1, 16], "access": ["collective", "independent"], "sync": False},
                        rounds=3, warmup=0)
    shutil.rmtree(folder)
    return run


@pytest.mark.stack_independent
def test_resume_goes_on_from_the_runs_own_copies(measured, tmp_path):
    run = Run(shutil.copytree(measured.folder, tmp_path / "moved"))
    assert sorted(path.name for path in (run.folder / "workloads").iterdir()) == [
        "columns.txt", "model.yaml", "other.yaml"]
    for name in ("samples.csv", "journal.csv"):
        (run.folder / name).write_text((run.folder / name).read_text().partition("\n")[0] + "\n")
    bench("--resume", run.folder, "--set", "rounds=1")
    assert {row["rounds"] for row in run.summary} == {"1"}
    keys = ("case", "workload", "decomp", "status", "bytes")
    assert ([[row[key] for key in keys] for row in run.summary]
            == [[row[key] for key in keys] for row in measured.summary])
    assert int(run.row(workload="model", scale=1, access="collective")["bytes"]) == (
        4 * (6 + 2 * 5 + 64 * 64))

    copy = run.folder / "workloads" / "other.yaml"
    copy.write_text(copy.read_text().replace("64x64", "64x32"))
    assert "does not give this case" in bench("--resume", run.folder, code=2).stderr


@pytest.mark.stack_independent
def test_workloads_with_ranks_of_their_own_get_launches_of_their_own(tmp_path):
    paths = [write_workload(tmp_path, f"on{ranks}", ARRAYS[2:], ranks=ranks, api="posix")
             for ranks in (1, 2)]
    bench("--set", f"workload={','.join(paths)}", "--set", "rounds=1", "--set", "pml=ob1",
          "--set", "oversubscribe=true", "--output", tmp_path / "run")
    assert [row["io_ranks_used"] for row in Run(tmp_path / "run").rows(status="ok")] == ["1", "2"]


@pytest.mark.stack_independent
@pytest.mark.parametrize("top, given", [
    ({"api": "hdf5", "chunk": "8x8"}, {"layout": "contiguous"}),
    ({"api": "hdf5", "layout": "contiguous"}, {"layout": "chunked", "chunk": "rank"}),
    ({"kernel": "read", "write_ranks": 4}, {"write_ranks": 1})])
def test_a_case_that_overrides_its_workload_is_the_one_that_runs_again(workspace, top, given):
    path = write_workload(workspace.folder, arrays=ARRAYS[2:], **top)
    run = workspace.run({"workload": path, "ranks": 1, "sync": False, **given})
    bench("explain", run.folder)
    probed = Run(run.folder / "explain" / "probes-1")
    assert probed.row(workload="model")["case"] == run.row()["case"]


@pytest.fixture(scope="module")
def odd(in_memory):
    workspace = in_memory()
    rain = np.random.default_rng(1).random((4, 6, 50), "f4")
    rain[0] = 0
    path = write_netcdf(workspace.folder / "rain.nc", {"rain": rain}, unlimited=True, zlib=True)
    with netCDF4.Dataset(path, "a") as file:
        file.createVariable("level", "f4", ("d0_1",))
    (workspace.folder / "rain.yaml").write_text(bench("import", path, "--all").stdout)
    own = {"workload": str(workspace.folder / "rain.yaml"), "label": "rain"}
    sparse = write_text_map(workspace.folder / "sparse.txt", [2**23], [[0], [2**23 - 1]])
    other = write_text_map(workspace.folder / "other.txt", [2, 3], [[0, 1], [5]])
    return rain, workspace.run([
        own, {**own, "filter": "zstd"},
        {**own, "label": "more", "kernel": ["write", "read"], "decomp": ["cyclic:3", "rows"],
         "steps": 2},
        {"label": "ramp", "api": "posix", "shape": 866, "records": 4, "decomp": "cyclic:3",
         "pattern": "row-ramp", "kernel": ["write", "read"]},
        {"label": "sparse", "decomp": f"map:{sparse}", "access": "aggregate", "api": APIS,
         "kernel": ["write", "read"]},
        {"label": "thin", "shape": "1x64", "decomp": "blocks"},
        {"label": "remapped", "workload": write_workload(workspace.folder, arrays=ARRAYS[1:2]),
         "decomp": f"map:{other}"}], "--keep", warmup=0, code=None)


def test_odd_arrays_are_not_the_stacks_fault(odd):
    assert {(row["status"], row["reason"]) for row in odd[1].summary} == {("ok", "")}
    assert odd[1].row(label="remapped")["shape"] == "2x3"
    assert "2x1 does not fit 1x64" in odd[1].row(label="thin")["warnings"]


def test_an_imported_variable_has_its_own_values_in_every_record(odd):
    rain, run = odd
    row = run.row(label="rain", filter="")
    # Each variable of a file starts at another column of its sample.
    assert np.array_equal(read_netcdf(row["file"], "rain"), np.roll(rain, -1, axis=2))
    assert "window" not in row["warnings"]


def test_slabs_without_an_owner_are_not_moved(odd):
    assert all(int(row["call_bytes"]) < 2**22 for row in odd[1].rows(label="sparse"))


def test_a_workloads_own_filters_are_a_value_with_a_ratio(odd):
    call = "compare", odd[1].folder, "--where", "label=rain"
    pair, = csv_of(*call, "--by", "filter")
    assert (pair["baseline"], pair["value"]) == ("(own)", "zstd:3") and pair["baseline_ratio"]
    assert "filter=(own)" in bench(*call).stdout


@pytest.mark.stack_independent
def test_two_runs_pair_their_workloads_by_content(tmp_path):
    old, renamed, edited = (
        write_run(tmp_path / folder, [case(steady(1), workload=name, case=identity)])
        for folder, name, identity in (("a", "w", "c1"), ("b", "copy", "c1"), ("c", "w", "c2")))
    assert "has changed" not in closing("compare", old, renamed)
    assert "workload or map has changed" in closing("compare", old, edited)


@pytest.mark.stack_independent
def test_keys_without_effect_are_named_and_a_cache_can_be_off(tmp_path):
    path = write_workload(tmp_path, arrays=ARRAYS[2:], api="hdf5", piece="1x1")
    assert "piece has no effect" in bench("--set", f"workload={path}", "--dry-run").stderr
    shown = bench("--set", f"workload={path}", "--set", "kernel=read", "--dry-run",
                  "--set", "chunk_cache=default,0").stdout
    assert len(re.findall(r"^c[0-9a-f]{16}", shown, re.M)) == 2


@pytest.mark.stack_independent
def test_a_workload_is_not_taken_for_a_plain_shape(workspace):
    matrix = [{"workload": write_workload(workspace.folder, arrays=ARRAYS[::2]), "api": "mpiio"},
              {"shape": "8x8", "api": "posix"}]
    run = workspace.run(matrix)
    assert run.rows(status="ok") and "no two cases" in bench(
        "compare", run.folder, "--by", "api", code=None).stderr
    assert "tune takes one workload" in bench("tune", "--config", workspace.config(
        [matrix[0], {"shape": "8x8", "api": "mpiio"}]), code=2).stderr


@pytest.mark.stack_independent
def test_the_dry_run_counts_the_pauses():
    said = bench("--set", "workload=vpic", "--set", "records=11", "--set", "compute=1m", "--set",
                 "rounds=1", "--set", "warmup=0", "--set", "repetitions=1", "--set", "ranks=1",
                 "--dry-run").stdout
    assert "That takes about 10 min" in said


@pytest.mark.stack_independent
def test_compare_and_plan_take_workloads(measured):
    assert len(csv_of("compare", measured.folder, "--by", "access")) == 4
    assert len(csv_of("compare", measured.folder, "--by", "workload")) == 4
    ranked = csv_of("compare", measured.folder, "--by", "access", "--overall")
    assert [row["workloads"] for row in ranked] == ["4", "4"]
    planned = csv_of("plan", measured.folder, "--size", "100KiB")
    assert [(row["workload"], row["basis"]) for row in planned] == [
        ("model", "interpolated"), ("other", "interpolated")]


@pytest.mark.stack_independent
def test_shrink_drops_the_arrays_that_a_failure_does_not_need(workspace):
    path = write_workload(workspace.folder / "own", arrays=[
        *ARRAYS[:2], {"shape": 4, "dtype": "complex128"}, {"shape": 3}])
    run = workspace.run({"workload": path, "ranks": 1, "env": fault("crash", min_bytes=64)}, code=1)
    shutil.rmtree(workspace.folder / "own")
    output = workspace.folder / "shrunk"
    bench("shrink", run.folder, run.summary[0]["case"], "--output", output)
    [case] = yaml.safe_load((output / "minimal.yaml").read_text())["matrix"]
    assert "workload" not in case and (case["shape"], case["dtype"]) == (4, "complex128")


@pytest.mark.stack_independent
def test_shrink_undoes_a_needless_value_of_the_workloads_file(workspace):
    """Only the second array's write crashes, so neither array can go."""
    path = write_workload(workspace.folder, arrays=[{"shape": 4}, {"shape": 4}], sync=False)
    run = workspace.run({"workload": path, "ranks": 1, "env": fault("crash", from_call=2)},
                        code=1, warmup=0)
    output = workspace.folder / "shrunk"
    bench("shrink", run.folder, run.summary[0]["case"], "--output", output)
    again = Run(workspace.folder / "again")
    bench("--config", output / "minimal.yaml", "--output", again.folder, code=1)
    assert (run.row()["sync"], again.row()["sync"]) == ("false", "true")


def test_a_name_may_have_its_accents_apart(workspace):
    """Some systems save an accent as a character of its own, and netCDF joins it to the letter."""
    path = write_workload(workspace.folder, arrays=[{"name": "tempe\u0301rature", "shape": 64}])
    run = workspace.run({"workload": path, "api": ["hdf5", "netcdf", "pnetcdf"], "ranks": 1,
                         "kernel": ["write", "read"], "groups": [0, 2]}, warmup=0)
    assert {(row["status"], row["reason"]) for row in run.summary} == {("ok", "")}


@pytest.mark.stack_independent
def test_resume_refuses_a_changed_sample_or_source(workspace):
    paths = [workspace.folder / "sample.h5", workspace.folder / "source.h5"]
    for path in paths:
        with h5py.File(path, "w") as file:
            file["v"] = np.arange(64.0)
    common = {"kernel": "read", "api": "hdf5", "shape": 64, "dtype": "float64", "ranks": 1}
    run = workspace.run([{**common, "pattern": f"sample:{paths[0]}:v"},
                         {**common, "source": f"{paths[1]}:v"}])
    for path in paths:
        original = path.read_bytes()
        with h5py.File(path, "r+") as file:
            file["v"][7] = 0
        assert f"{path} has changed" in bench("--resume", run.folder, code=2).stderr
        path.write_bytes(original)
    bench("--resume", run.folder)


@pytest.mark.stack_independent
@pytest.mark.in_memory
def test_tune_finds_a_chunk_for_both_a_series_and_a_map(workspace):
    """The default makes each series unpack the whole array: a loss far above the noise."""
    output = workspace.folder / "tuned"
    config = workspace.config({"kernel": "read", "api": "hdf5", "access": "independent", "ranks": 1,
                               "shape": "128x64x64", "filter": "zlib:1", "chunk": "1x64x64",
                               "pattern": "smooth", "piece": ["*x1x1", "1x*x*"], "pieces": 8},
                              warmup=0)
    said = " ".join(bench("tune", "--config", config, "--output", output).stdout.split())
    chunk = re.search(r"Use chunk=(\d+)x(\d+)x(\d+): it is", said)
    assert int(chunk[1]) > 1 and int(chunk[2]) * int(chunk[3]) > 1
    assert "piece *x1x1: " in said and "piece 1x*x*: " in said
    assert {row["ratio"] for row in Run(output).summary} == {""}
    ranked = csv_of("compare", output / "search", "--by", "chunk", "--overall")
    assert len(ranked) > 4 and {row["workloads"] for row in ranked} == {"2"}
    assert not any(row["ratio"] for row in ranked)
