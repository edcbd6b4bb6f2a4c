"""Starting workers on one machine, and what they are given."""
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from driver_support import (MPI_ENV, MPIRUN, SMALL, assert_all_ok, assert_complete, held_run,
                            leftovers, process_file, processes_with, script, warning_tags)
from harness import bench, read_csv


def test_under_mpirun_the_matrix_runs_once_on_all_cores(workspace):
    outer = ("mpirun", "-n", "3", "--map-by", "slot:OVERSUBSCRIBE",
             "--bind-to", "core:overload-allowed")
    run = workspace.run({**SMALL, "ranks": "1..max"}, before=outer,
                        env={**MPI_ENV, "OMPI_MCA_coll_tuned_priority": "31"})
    assert [row["ranks"] for row in run.summary] == ["1", "2", "3"]
    assert_complete(run)
    assert run.done.stdout.count("Results are in") == 1
    inherited = run.record["environment"]["inherited"]
    assert inherited["OMPI_MCA_coll_tuned_priority"] == 31
    assert not [name for name in inherited if "_ess" in name or "orte_" in name]
    host, = run.record["hosts"].values()
    crowded = [row["ranks"] for row in run.summary if "oversubscribed" in warning_tags(row)]
    assert crowded == [str(ranks) for ranks in (1, 2, 3) if ranks > host["cores"]]


def test_mpirun_passes_on_the_exit_code(workspace):
    outer = (*MPIRUN, "-n", "2")
    done = bench("--set", "shape=8x8", "--set", "api=hdf6", before=outer, env=MPI_ENV, code=2)
    assert done.stderr.count("did you mean") == 1


def test_a_run_does_not_outlive_its_mpirun(workspace):
    with held_run(workspace, workspace.config(SMALL), 2, before=(*MPIRUN, "-n", "2")) as run:
        run.process.kill()
        run.wait_until_gone()
    assert run.row()["reason"] == "not run: the run was interrupted"
    assert leftovers(run, workspace.target) == []


def test_the_used_columns_say_what_open_mpi_selected(workspace):
    run = workspace.run([
        {**SMALL, "label": "default"}, {**SMALL, "io": "romio", "pml": "ucx"},
        {**SMALL, "io": "ompio", "fcoll": "dynamic", "btl": "tcp", "bind": "core"},
        {**SMALL, "api": "posix"}, {**SMALL, "btl": "portals4"}])

    def used(**wanted):
        row = run.row(status="ok", **wanted)
        return [row[f"{name}_used"] for name in ("io", "fcoll", "pml", "btl")]

    assert used(label="default") == ["ompio", "individual", "ob1", "sm"]
    assert used(pml="ucx") == ["romio", "", "ucx", ""]
    assert used(btl="tcp") == ["ompio", "dynamic", "ob1", "tcp"]
    assert used(api="posix") == ["", "", "ob1", "sm"]
    assert_complete(run)
    reason = run.row(btl="portals4", status="skipped")["reason"]
    assert "no btl component portals4" in reason and "tcp" in reason
    assert run.record["environment"]["added"]["OMPI_MCA_btl_tcp_if_include"] == "lo"
    bound, = run.record["bindings"]["ranks=2;nodes=1;bind=core"].values()
    host, = run.record["hosts"].values()
    assert len({entry.partition(":")[2] for entry in bound.split()}) == min(2, host["cores"])


def test_settings_without_effect_are_named(workspace):
    romio = {**SMALL, "io": "romio", "decomp": "cols"}
    ompio = {**SMALL, "io": "ompio", "fcoll": "vulcan"}
    pnetcdf = {**romio, "api": "pnetcdf"}
    old_pnetcdf = re.search(r"pnetcdf +1\.1[0-3]\.", bench("--version").stdout)
    wanted = [
        ({**romio, "hints": {"cb_nodes": 2, "romio_cb_write": "enable"}}, None),
        ({**romio, "hints": {"cb_nodez": 2}}, "reads the hint cb_nodez (did you mean cb_nodes?)"),
        ({**romio, "hints": {"romio_cb_write": "enabel"}}, "'enabel' (did you mean enable?)"),
        ({**romio, "hints": {"cb_buffer_size": "16M"}}, "reads '16M' as 16"),
        ({**romio, "hints": {"romio_cb_read": "enable"}}, "has no effect on writes"),
        ({**romio, "hints": {"striping_factor": 4}}, "has no effect on this file system"),
        ({**romio, "hints": {"nc_ibuf_size": 4}}, "has no effect outside PnetCDF"),
        ({**romio, "hints": {"direct_write": "true"}}, "has no effect under this ROMIO"),
        ({**pnetcdf, "hints": {"nc_var_align_size": 512, "nc_in_place_swap": "auto"}}, None),
        ({**pnetcdf, "hints": {"nc_in_place_swap": "on"}}, "does not take 'on'"),
        ({**pnetcdf, "hints": {"nc_num_aggrs_per_node": 1}},
         "has no effect under this PnetCDF" if old_pnetcdf else None),
        ({**pnetcdf, "env": {"PNETCDF_HINTS": "nc_ibuf_size=9;nc_var_align_sise=512"}},
         "(did you mean nc_var_align_size?)"),
        ({**romio, "mca": {"io_ompio_bytes_per_agg": "1m"}}, "has no effect under io romio"),
        ({**ompio, "hints": {"romio_cb_write": "enable"}}, "has no effect under this ompio"),
        ({**ompio, "hints": {"cb_nodes": 2}, "nonblocking": True}, "not buffered collectively"),
        ({**ompio, "mca": {"io_ompio_bytes_per_agg": "1m", "mpi_yield_when_idle": "true",
                           "coll_tuned_use_dynamic_rules": 1, "pml_base_verbose": "none"}}, None),
        ({**ompio, "mca": {"io_ompio_num_aggregatorz": 2}, "env": {
            "OMPI_MCA_io_ompio_cycle_buffer_size": "16 MiB"}},
         "(did you mean io_ompio_num_aggregators?), and the MCA variable "
         "io_ompio_cycle_buffer_size takes a number"),
        ({**ompio, "access": "independent"}, None)]
    run = workspace.run([{**case, "label": str(index)} for index, (case, _) in enumerate(wanted)])
    for index, (_, text) in enumerate(wanted):
        row = run.row(status="ok", label=index)
        assert text in row["warnings"] if text else "ignored" not in warning_tags(row), row
    for row in (run.row(nonblocking="true"), run.row(access="independent")):
        assert row["fcoll_used"] == "" and "fcoll vulcan had no effect" in row["warnings"]


@pytest.mark.parametrize("name, value", [("btl", "self"), ("io", "romio")])
def test_an_inherited_choice_that_cannot_work_is_named(workspace, name, value):
    run = workspace.run(SMALL, env={f"OMPI_MCA_{name}": value}, code=1)
    assert f"the inherited OMPI_MCA_{name}={value} " in run.row(status="error")["reason"]


@pytest.mark.stack_independent
def test_nohup_holds_although_ucx_takes_the_signal(workspace):
    with held_run(workspace, workspace.config(SMALL), 1, before=("nohup",),
                  env={"LD_PRELOAD": "libucs.so.0"}) as run:
        assert "libucs" in process_file(run.driver, "maps")
        os.kill(run.driver, signal.SIGHUP)
        run.release()
        assert run.wait() == 0, run.output


@pytest.mark.stack_independent
def test_a_template_gets_the_placement_and_the_arguments(workspace):
    seen = workspace.folder / "seen"
    launcher = script(workspace.folder / "my launcher", f'echo "$1 $2 $3 $4" >{seen}; ranks=$2; '
                      f'shift 4; exec {" ".join(MPIRUN)} -n $ranks "$@"')
    run = workspace.run({**SMALL, "bind": "core"}, launcher_args="--extra;word", launcher=(
        f"'{launcher}' {{nodes}}x{{ranks_per_node}} {{ranks}} --bind={{bind}} {{command}}"))
    assert seen.read_text() == "1x2 2 --bind=core --extra;word\n"
    assert_complete(run)
    assert run.record["allocation"]["launcher"] == "template"
    host, = run.record["hosts"].values()
    assert ("placement" in warning_tags(run.row())) == (host["cores"] > 1)


@pytest.mark.stack_independent
@pytest.mark.parametrize("launcher, cause", [
    ("no-such-launcher {command}", "cannot start no-such-launcher: No such file"),
    ("sh -c 'echo queue is closed; exit 3' {command}", "(exit status 3): queue is closed"),
    ("""sh -c 'echo "srun: by the way"; echo no fabric; exit 3' {command}""", "3): no fabric"),
    ("""sh -c 'echo "srun: step aborted"; exit 3' {command}""", "3): srun: step aborted"),
    ("mpirun -n 1 {command}", "MPI has 1 of the 2 ranks")])
def test_a_launcher_that_does_not_work_is_named(workspace, launcher, cause):
    run = workspace.run(SMALL, launcher=launcher, code=1)
    assert cause in run.row(status="error")["reason"]
    assert leftovers(run, workspace.target) == []


@pytest.mark.stack_independent
def test_a_silent_launcher_leaves_only_its_exit_status(workspace):
    run = workspace.run(SMALL, launcher="sh -c 'exit 3' {command}", code=1)
    assert run.row(status="error")["reason"].endswith("(exit status 3)")


@pytest.mark.stack_independent
def test_srun_needs_a_job(workspace):
    assert "no Slurm job" in workspace.run(SMALL, launcher="srun", code=2).done.stderr


@pytest.mark.stack_independent
def test_the_hosts_of_pbs_are_used():
    done = bench("--set", "shape=8x8", "--set", "nodes=2,3", "--dry-run",
                 env={"PBS_NODEFILE": "/dev/stdin"},
                 before=("sh", "-c", 'printf "a\\na\\nb\\nb\\n" | "$@"', "sh"))
    assert "`max` is 4" in done.stdout and "needs 3 nodes, and there are 2" in done.stdout


def test_hostile_text_stays_text(workspace):
    hostile = "a b'\"; touch pwned; `touch pwned` é%s*"
    value = hostile + " $(touch pwned) --mca : x=y\\"
    target, output = workspace.target / hostile, workspace.folder / f"-{hostile}"
    target.mkdir()
    config = workspace.config(
        {**SMALL, "api": ["mpiio", "netcdf"], "io": ["ompio", "romio"], "label": f"={value}",
         "env": {"TEXT": value}, "mca": {"no_such_variable": value}},
        targets={"tmp": str(target)})
    with held_run(workspace, config, 1) as held:
        ranks = [pid for pid, words in processes_with(held.record["id"]).items()
                 if words[1:3] == ["internal", "worker"]]
        assert len(ranks) == 2
        for pid in ranks:
            assert {f"TEXT={value}", f"OMPI_MCA_no_such_variable={value}"} <= set(
                process_file(pid, "environ").split("\0"))
        held.release()
        assert held.wait() == 0, held.output
    assert_all_ok(held)
    assert {row["label"] for row in held.summary} == {f"'={value}"}
    os.rename(held.folder, output)
    advice = bench("--resume", output, cwd=workspace.folder).stdout.rpartition("bench plot ")[2]
    assert shlex.split(advice.splitlines()[0]) == [str(output)]
    assert list(workspace.folder.rglob("pwned")) + list(target.iterdir()) == []


@pytest.mark.stack_independent
def test_a_lost_event_puts_no_sample_down_to_another_case(workspace):
    launcher = workspace.folder / "lossy"
    launcher.write_text(f"""#!/bin/sh
mkdir '{workspace.folder}/once' 2>/dev/null || exec mpirun "$@"
mpirun "$@" 2>&1 | sed -u '/event.end.*index=0/d'
""")
    launcher.chmod(0o755)
    run = workspace.run({"ranks": 1, "api": "posix", "shape": ["8x8", "64x64", "16x16"]},
                        launcher=[str(launcher), "-n", "{ranks}", "{command}"])
    assert [(row["status"], row["samples"]) for row in run.summary] == [("ok", "1")] * 3
    assert [row["file_bytes"] for row in run.samples] == [row["bytes"] for row in run.samples]
    assert len({row["launch"] for row in run.samples}) == 2


def test_a_launch_loads_no_component_that_only_waits_and_declines(workspace):
    site = workspace.folder / ".openmpi"
    site.mkdir()
    (site / "mca-params.conf").write_text("mtl = ^ofi,portals4\n")
    run = workspace.run(
        {"api": "posix", "ranks": 1, "shape": 64, "pml": "default", "env": {"LD_DEBUG": "files"}},
        env={"HOME": str(workspace.folder)})
    log = (run.folder / "logs" / "launch-1.log").read_text()
    assert run.row()["pml_used"] == "ob1" and "libmpi" in log
    assert "mca_mtl_psm" not in log and "mca_mtl_ofi" not in log


def test_what_carried_the_messages_is_recorded_under_either_pml(workspace):
    case = {**SMALL, "api": "posix"}
    run = workspace.run([case, {**case, "btl": "tcp"}, {**case, "pml": "ucx"},
                         {**case, "pml": "ucx", "env": {"UCX_TLS": "rc,tcp,self"}},
                         {**case, "pml": "ucx", "env": {"UCX_TLS": "rc"}}], code=1)
    assert [row["transport_used"] for row in run.summary] == ["sm", "tcp", "sm", "tcp", ""]
    assert ["component" in warning_tags(row) for row in run.summary[:4]] == [False] * 3 + [True]
    reason = run.row(status="error")["reason"]
    assert reason.startswith("no usable transports") and "set UCX_TLS" in reason
    assert len(reason) < 200


def test_pnetcdf_keeps_its_own_driver_unless_the_case_is_about_mpiio(workspace):
    blocks = {"plain": {}, "own hint": {"hints": {"nc_ibuf_size": 4096}},
              "hint": {"hints": {"cb_buffer_size": 4096}},
              "named": {"hints": {"nc_driver": "mpiio"}}, "io": {"io": "ompio"}}
    run = workspace.run([{"api": "pnetcdf", "shape": "8x8", "label": label, **block}
                         for label, block in blocks.items()])
    version = [int(part) for part in run.record["versions"]["pnetcdf"].split(".")[:2]]
    own = ("gio", "") if version >= [1, 15] else ("mpiio", "ompio")
    assert [(row["driver_used"], row["io_used"]) for row in map(
        lambda label: run.row(label=label), blocks)] == [own] * 2 + [("mpiio", "ompio")] * 3


@pytest.mark.stack_independent
def test_a_shipped_config_runs_on_an_open_mpi_without_romio(tmp_path):
    """As version 6 is. Debian's components are files, so one can be left out."""
    paths = subprocess.run(["ompi_info", "--path", "pkglibdir", "--parsable"], check=True,
                           capture_output=True, text=True).stdout
    for component in Path(paths.split(":")[-1].strip()).glob("mca_*.so"):
        if "romio" not in component.name:
            (tmp_path / component.name).symlink_to(component)
    words = ("shape=8x8", "ranks=2", "rounds=1", "repetitions=1", "pml=ob1", "oversubscribe=true")
    done = bench("--config", "ompio-vs-romio.yaml", "--output", tmp_path / "run",
                 *(f"--set={word}" for word in words), cwd=tmp_path,
                 env={"OMPI_MCA_mca_base_component_path": str(tmp_path)})
    assert {(row["io"], row["status"]) for row in read_csv(tmp_path / "run" / "summary.csv")} == {
        ("ompio", "ok"), ("romio", "skipped")}
    answers = " ".join(done.stdout.split("Results are in")[1].split())
    assert answers.count("no io component romio") == 1
