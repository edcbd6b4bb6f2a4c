"""Real Slurm, on two nodes of 4 CPUs. Each has its own /dev/shm, and all else is shared."""
import os
import signal

import pytest
from driver_support import (MPIRUN, PRELOADS, SMALL, Clock, assert_all_ok, assert_complete,
                            held_run, parent_of, processes_with, script, slurm_cluster, wait_for,
                            warning_tags, with_mounts)
from harness import BENCH, ROOT, Run, bench

pytestmark = pytest.mark.slurm

APIS = ["mpiio", "hdf5", "netcdf", "pnetcdf", "posix"]
TWO_BY_TWO = ("-N2", "--ntasks-per-node=2")


@pytest.fixture(scope="module")
def lenient_site():
    with slurm_cluster() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def strict_site():
    with slurm_cluster("WaitTime=1", "KillOnBadExit=1") as cluster:
        yield cluster


def used_once(cluster):
    yield cluster
    cluster.reset()


@pytest.fixture
def cluster(lenient_site):
    yield from used_once(lenient_site)


@pytest.fixture
def strict(strict_site):
    yield from used_once(strict_site)


def both_targets(workspace):
    return {"local": "/dev/shm", "shared": str(workspace.target)}


def assert_nothing_left(cluster, workspace):
    assert cluster.local_files() + list(workspace.target.iterdir()) == []


def assert_ran_once(run, output, launcher):
    assert output.count("Results are in") == 1, output
    assert_all_ok(run)
    assert_complete(run)
    assert run.record["allocation"] == {"launcher": launcher, "max_ranks": 4, "max_nodes": 2}
    row = run.row(ranks=4)
    assert (row["nodes_used"], row["btl_used"], row["files_used"]) == ("2", "sm+tcp", "shared")
    assert not warning_tags(row) & {"placement", "tcp"}
    assert list(run.record["hosts"]) == ["n1", "n2"]


def ranks_by_host(run, placement):
    return {host: [int(entry.partition(":")[0]) for entry in text.split()]
            for host, text in run.record["bindings"][placement].items()}


def test_srun_at_a_strict_site_outlasts_its_wait_time(strict, workspace):
    slow = {"LD_PRELOAD": str(PRELOADS / "faults.so"), "FAULT": "sleep", "FAULT_AMOUNT": "700000"}
    run = workspace.run({**SMALL, "ranks": "max", "env": slow}, before=strict.srun(*TWO_BY_TWO))
    assert_ran_once(run, run.done.stdout, "srun")
    assert "srun:" not in run.done.stderr


@pytest.mark.stack_independent
@pytest.mark.alone
def test_a_strict_site_keeps_the_exit_codes(strict, workspace):
    """The other tasks have 0.3 s to end before task 0 does, and Slurm's WaitTime is real time."""
    srun = strict.srun(*TWO_BY_TWO)
    wrong = bench("--set", "shape=8x8", "--set", "api=hdf6", before=srun, code=2)
    assert wrong.stderr.count("did you mean") == 1
    assert bench("--no-such-option", before=srun, code=2).stderr.count("no-such-option") == 1
    crash = {"LD_PRELOAD": str(PRELOADS / "faults.so"), "FAULT": "crash", "FAULT_RANK": "3"}
    run = workspace.run({**SMALL, "ranks": 4, "env": crash, "target": "local"}, before=srun, code=1,
                        targets=both_targets(workspace))
    assert "SIGSEGV" in run.row(status="crash")["reason"]
    assert_nothing_left(strict, workspace)


@pytest.mark.stack_independent
def test_a_script_around_bench_survives_even_if_it_is_slow(strict, workspace):
    wrapper = script(workspace.folder / "wrapper", '[ "$SLURM_PROCID" = 3 ] && sleep 1.5\n'
                     '"$@"\necho "task $SLURM_PROCID: $?"')
    done = bench("--set", "shape=8x8", "--dry-run", timeout=60,
                 before=(*strict.srun(*TWO_BY_TWO, "--wait=0"), wrapper))
    assert done.stdout.count("would run here") == 1
    assert all(f"task {task}: 0" in done.stdout for task in range(4))


@pytest.mark.stack_independent
def test_the_example_batch_script_fills_its_allocation(cluster, workspace):
    config = workspace.config({**SMALL, "ranks": "max"})
    real = workspace.folder / "bin"
    real.mkdir()
    script(real / "bench", f'[ "$1" = plot ] || exec {BENCH} "$@"')
    log = workspace.folder / "batch.log"
    job = cluster.ask("env", f"PATH={real}:{os.environ['PATH']}", "sbatch", "--parsable",
                      "--ntasks-per-node=2", f"--chdir={workspace.folder}", f"--output={log}",
                      ROOT / "scripts" / "bench.sbatch", config)
    wait_for(lambda: not cluster.ask("squeue", "--noheader"))
    assert "ExitCode=0:0" in cluster.ask("scontrol", "show", "job", job), log.read_text()
    assert_ran_once(Run(workspace.folder / "results" / f"{config.stem}-{job}"), log.read_text(),
                    "srun")


def test_mpirun_in_a_job_hands_over_its_hosts(cluster, workspace):
    run = workspace.run({**SMALL, "ranks": "max"},
                        before=(*cluster.salloc(*TWO_BY_TWO), *MPIRUN, "-n", "4"))
    assert_ran_once(run, run.done.stdout, "mpirun")
    assert_nothing_left(cluster, workspace)


@pytest.mark.stack_independent
def test_bare_srun_runs_what_fits_and_says_how_to_get_more(cluster, workspace):
    run = workspace.run([{**SMALL, "ranks": [1, 4]}, {**SMALL, "nodes": 2}], before=cluster.srun(),
                        oversubscribe=False)
    assert run.row(status="ok")["ranks"] == "1"
    assert "`srun -n 4 bench" in run.row(ranks=4, status="skipped")["reason"]
    assert "`srun -N 2 -n 2 bench" in run.row(nodes=2, status="skipped")["reason"]


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_ranks_go_where_they_are_asked_to(cluster, workspace, launcher):
    run = workspace.run(
        [{**SMALL, "ranks": 2}, {**SMALL, "ranks": 2, "nodes": 2, "bind": "core"},
         {**SMALL, "ranks": 4, "ranks_per_node": 3, "bind": "socket"},
         {**SMALL, "ranks": 1, "bind": "numa"}],
        before=cluster.salloc("-N2", "-n8"), launcher=launcher, oversubscribe=False)
    assert_all_ok(run)
    assert ranks_by_host(run, "ranks=2;nodes=1;bind=none") == {"n1": [0, 1]}
    assert ranks_by_host(run, "ranks=2;nodes=2;bind=core") == {"n1": [0], "n2": [1]}
    assert ranks_by_host(run, "ranks=4;nodes=2;ranks_per_node=3;bind=socket") == {
        "n1": [0, 1, 2], "n2": [3]}
    assert [row["nodes_used"] for row in run.summary] == ["1", "2", "2", "1"]
    # These nodes have no task plugin, so their srun cannot bind, and that must not go unsaid.
    unbound = launcher == "srun" and run.record["hosts"]["n1"]["cores"] > 1
    assert ("placement" in warning_tags(run.row(bind="core"))) == unbound


def test_every_api_on_node_local_and_shared_folders(cluster, workspace):
    run = workspace.run(
        {"shape": "30x50", "ranks": 3, "nodes": 2, "kernel": ["write", "read"], "api": APIS,
         "files": ["auto", "shared", "per-node", "per-rank"]},
        before=cluster.salloc(*TWO_BY_TWO), targets=both_targets(workspace), warmup=0)
    assert len(run.summary) == 80
    for row in run.summary:
        if (row["target"], row["files"]) == ("local", "shared"):
            assert row["status"] == "skipped" and "own /dev/shm" in row["reason"]
            continue
        automatic = "per-node" if row["target"] == "local" else "shared"
        assert row["status"] == "ok", row["reason"]
        assert row["files_used"] == (automatic if row["files"] == "auto" else row["files"])
    assert_complete(run)
    systems = run.record["file_systems"]
    assert (systems["local"]["shared"], systems["shared"]["shared"]) == (False, True)
    assert_nothing_left(cluster, workspace)


@pytest.mark.stack_independent
def test_data_is_read_on_another_node_than_it_was_written_on(cluster, workspace):
    flip = {"LD_PRELOAD": str(PRELOADS / "faults.so"), "FAULT": "flip", "FAULT_IN": "pwrite",
            "FAULT_RANK": "0"}
    run = workspace.run({**SMALL, "nodes": 2, "api": "posix", "kernel": ["write", "read"],
                         "env": flip}, before=cluster.salloc(*TWO_BY_TWO), code=1)
    assert [(row["status"], row["failed_rank"]) for row in run.summary] == [("corrupt", "1")] * 2


@pytest.mark.stack_independent
def test_kept_files_stay_on_their_nodes_and_a_missing_folder_names_its_node(cluster, workspace):
    first, second = cluster.local_folders
    (first / "only-here").mkdir()
    run = workspace.run({**SMALL, "nodes": 2}, "--keep", before=cluster.salloc(*TWO_BY_TWO),
                        targets={"local": "/dev/shm", "partial": "/dev/shm/only-here"})
    assert run.row(target="partial", status="skipped")["reason"].startswith("on n2: ")
    (first / "only-here").rmdir()
    assert [[path.stat().st_size for path in folder.iterdir()] for folder in (first, second)] == [
        [32 * 64 * 4]] * 2


@pytest.mark.stack_independent
def test_tcp_between_nodes_that_have_a_fabric_is_flagged(cluster, workspace):
    port = "/sys/class/infiniband/mlx5_0/ports/1"
    fabric = with_mounts(f"mount -t tmpfs none /sys/class; mkdir -p {port} /sys/class/net; "
                         f"echo '4: ACTIVE' >{port}/state")
    launcher = ["srun", "--mpi=pmix", "--input=0", "-N{nodes}", "-n{ranks}", "-w{hosts}", *fabric,
                "{command}"]
    run = workspace.run({**SMALL, "nodes": [1, 2]}, before=cluster.salloc(*TWO_BY_TWO),
                        launcher=launcher)
    assert "over TCP, although there is mlx5_0" in run.row(nodes=2)["warnings"]
    assert "tcp" not in warning_tags(run.row(nodes=1))
    assert run.record["hosts"]["n2"]["fabrics"] == "mlx5_0"


@pytest.mark.stack_independent
def test_the_users_slurm_variables_and_gpus_do_not_get_in_the_way(cluster, workspace):
    seen = workspace.folder / "seen"
    script(workspace.folder / "srun", f'env >{seen}; exec /usr/bin/srun "$@"')
    killed = {"LD_PRELOAD": str(PRELOADS / "faults.so"), "FAULT": "exit", "FAULT_AMOUNT": "137"}
    run = workspace.run(
        [{**SMALL, "label": "killed", "env": killed}, {**SMALL, "ranks": 1}], code=1,
        before=(*cluster.salloc("--gpus=2", *TWO_BY_TWO), "env", "SQUEUE_USERS=nobody",
                "SLURM_PMIX_TIMEOUT=77", "SLURM_CONF_SERVER=head",
                f"PATH={workspace.folder}:{os.environ['PATH']}"))
    assert [row["status"] for row in run.summary] == ["crash", "ok"]
    assert {"SLURM_PMIX_TIMEOUT=77", "SLURM_CONF_SERVER=head"} <= set(seen.read_text().split())


@pytest.mark.stack_independent
def test_a_job_takes_nothing_from_its_array_or_from_the_step_that_submitted_it(cluster, workspace):
    # The last task has the array's own id. Its sibling still runs, and has a limit that squeue
    # makes out to be a second away, and lists first.
    script(workspace.folder / "squeue",
           '/usr/bin/squeue "$@" | sed -E "s/^(1:..|2:00)$/0:01/" | sort')
    config, output = workspace.config({**SMALL, "ranks": "max"}), workspace.folder / "run"
    job = script(workspace.folder / "job", f"""
[ $SLURM_ARRAY_TASK_ID = 2 ] || exec sleep 60
scontrol update JobId=${{SLURM_ARRAY_JOB_ID}}_2 TimeLimit=60
PATH={workspace.folder}:$PATH {BENCH} --config {config} --output {output}
scancel $SLURM_ARRAY_JOB_ID""")
    log = workspace.folder / "log"
    cluster.ask("srun", *TWO_BY_TWO, "sh", "-c", '[ $SLURM_PROCID != 0 ] || exec "$@"', "sh",
                "sbatch", "--array=1-2", "--time=2", "-N1", "-n2", f"--output={log}-%a", job)
    wait_for(lambda: not cluster.ask("squeue", "--noheader"))
    assert "Results are in" in log.with_name("log-2").read_text()
    assert Run(output).row(status="ok")["ranks"] == "2"


def interruptible(workspace):
    """Is held in its second sample, with a file open on each node."""
    return workspace.config({**SMALL, "ranks": 4, "target": "local"}, repetitions=2,
                            targets=both_targets(workspace))


def held_in_second_sample(workspace, srun):
    return held_run(workspace, interruptible(workspace), 3, 4, srun, samples=1)


def resume_and_check(cluster, workspace, run, srun=None):
    kept = run.samples
    assert len(kept) == 1
    bench("--resume", run.folder, before=srun or cluster.srun(*TWO_BY_TWO))
    assert_complete(run, repetitions=2)
    assert run.samples[:1] == kept
    assert list(run.record["hosts"]) == ["n1", "n2"]
    assert_nothing_left(cluster, workspace)


@pytest.mark.stack_independent
def test_a_cancelled_job_cleans_every_node_and_blames_no_case(cluster, workspace):
    with held_in_second_sample(workspace, cluster.srun(*TWO_BY_TWO)) as run:
        assert all(list(folder.glob("bench-*.1/*/*")) for folder in cluster.local_folders)
        cluster.ask("scancel", "--partition=main")
        run.wait_until_gone()
    assert run.row()["status"] == "skipped"
    assert_nothing_left(cluster, workspace)
    resume_and_check(cluster, workspace, run)


@pytest.mark.stack_independent
@pytest.mark.parametrize("victim, number", [
    ("driver", signal.SIGINT), ("driver", signal.SIGKILL), ("task 0", signal.SIGKILL)])
def test_the_outer_step_ends_with_the_driver(cluster, workspace, victim, number):
    with held_in_second_sample(workspace, cluster.srun(*TWO_BY_TWO)) as run:
        os.kill(run.driver if victim == "driver" else parent_of(run.driver), number)
        assert run.wait() == 128 + number, run.output
        run.wait_until_gone()
    if number == signal.SIGINT:
        assert_nothing_left(cluster, workspace)
    else:
        resume_and_check(cluster, workspace, run)


@pytest.mark.stack_independent
def test_resume_ends_the_ranks_that_a_killed_srun_left_in_a_live_job(cluster, workspace):
    cluster.ask("salloc", "--no-shell", *TWO_BY_TWO)
    srun = cluster.srun("--jobid", cluster.ask("squeue", "--noheader", "--format=%i"), *TWO_BY_TWO)
    with held_in_second_sample(workspace, srun) as run:
        outer, = (pid for pid in processes_with(run.folder) if parent_of(pid) == run.process.pid)
        os.kill(outer, signal.SIGKILL)
        wait_for(lambda: not processes_with(run.folder))
        resume_and_check(cluster, workspace, run, srun)
        assert not processes_with(run.record["id"])


@pytest.mark.stack_independent
def test_resume_mixes_no_placements(cluster, workspace):
    run = workspace.run({**SMALL, "ranks": 2}, before=cluster.salloc("-N2", "-n2"))
    manifest = run.folder / "run.yaml"
    manifest.write_text(manifest.read_text().replace("rounds: 1", "rounds: 2"))
    assert "srun -N 2 -n 2 bench --resume" in bench("--resume", run.folder, code=2).stderr
    bench("--resume", run.folder, before=cluster.salloc("-N1", "-n2"))
    assert "another number of nodes: 2, not 1" in run.row(rounds=1)["warnings"]
    bench("--resume", run.folder, before=cluster.salloc("-N2", "-n2"))
    assert_complete(run, rounds=2)
    assert "stopped" not in run.row()["warnings"]


@pytest.mark.stack_independent
def test_the_jobs_time_limit_ends_a_run_cleanly(cluster, workspace):
    clock, srun = Clock(workspace.folder), cluster.srun("--time=3", *TWO_BY_TWO)
    with held_run(workspace, interruptible(workspace), 3, 4, srun, clock.env) as run:
        clock.skip(171)
        assert run.wait() == 1
    assert "time limit" in run.row(status="skipped")["reason"]
    assert "bench --resume" in run.output
    assert_nothing_left(cluster, workspace)


def test_a_run_survives_a_crash_a_hang_and_being_killed(cluster, workspace):
    def faulty(fault):
        return {**SMALL, "ranks": 4, "io": "ompio", "target": "local", "label": fault,
                "env": {"LD_PRELOAD": str(PRELOADS / "faults.so"), "FAULT": fault,
                        "FAULT_RANK": "3"}}

    config = workspace.config(
        [{**SMALL, "ranks": 4, "io": ["ompio", "romio"], "sync": False}, faulty("crash"),
         faulty("overdue")], targets=both_targets(workspace), rounds=2, repetitions=2)
    with held_run(workspace, config, 6, 4, cluster.srun(*TWO_BY_TWO), samples=1) as run:
        os.kill(run.driver, signal.SIGKILL)
        run.wait_until_gone()
    kept = run.samples
    assert kept and cluster.local_files() + list(workspace.target.iterdir())
    bench("--resume", run.folder, before=cluster.srun(*TWO_BY_TWO), code=1)
    assert run.samples[:len(kept)] == kept
    assert_complete(run, rounds=2, repetitions=2)
    good = run.rows(status="ok")
    assert {(row["target"], row["io_used"], row["files_used"]) for row in good} == {
        (target, io, files) for io in ("ompio", "romio")
        for target, files in (("local", "per-node"), ("shared", "shared"))}
    assert "inject_crash" in run.row(label="crash", status="crash")["reason"]
    assert run.row(label="overdue")["status"] == "timeout"
    assert_nothing_left(cluster, workspace)
    assert not processes_with(run.record["id"])


@pytest.mark.stack_independent
def test_a_rank_that_exits_is_not_taken_for_killed(cluster, workspace):
    env = {"LD_PRELOAD": str(PRELOADS / "faults.so"), "FAULT": "exit", "FAULT_RANK": 1,
           "FAULT_AMOUNT": 3}
    # The other rank times out while srun lets it wait.
    run = workspace.run({**SMALL, "env": env, "sync": False}, before=cluster.srun("-n2"), code=1,
                        timeout=2)
    row = run.row(status="crash", failed_phase="timed", failed_rank=1, failed_signal="")
    assert "exit status 3" in row["reason"]
