"""Targets that are full, read-only, missing or in use."""
from pathlib import Path

import pytest
from driver_support import (PRELOADS, SMALL, assert_complete, held_run, leftovers, warning_tags,
                            with_mounts)
from harness import bench


@pytest.mark.stack_independent
def test_unusable_targets_are_skipped_with_the_cause(workspace):
    names = ("small", "readonly", "absent", "file")
    targets = {name: str(workspace.folder / name) for name in names}
    Path(targets["file"]).touch()
    mounts = with_mounts(f"cd {workspace.folder}; mkdir small readonly; "
                         "mount -t tmpfs -o size=1m none small; mount -t tmpfs -o ro none readonly")
    run = workspace.run([{"shape": "1024x1024"}, {**SMALL, "target": "small", "kernel": "read"}],
                        targets={**targets, "unset": "${NO_SUCH_VARIABLE}"}, before=mounts)
    reasons = {row["target"]: row["reason"] for row in run.rows(status="skipped")}
    assert "of space" in reasons["small"] and "are free" in reasons["small"]
    assert "Read-only file system" in reasons["readonly"]
    assert "No such file" in reasons["absent"]
    assert "Not a directory" in reasons["file"]
    assert "NO_SUCH_VARIABLE" in reasons["unset"]
    read = run.row(status="ok")
    assert read["fs_type"] == "tmpfs" and "cached" in warning_tags(read)
    small = run.record["file_systems"]["small"]
    assert small["total_bytes"] == 2**20 and "size=1024k" in small["mount_options"]


@pytest.mark.parametrize("api, io, ranks", [
    ("mpiio", "ompio", 2), ("mpiio", "ompio", 3), ("hdf5", "romio", 2)])
def test_a_disk_that_fills_up_is_an_error_whatever_the_library_does(workspace, api, io, ranks):
    config = workspace.config({"shape": "512x1024", "api": api, "io": io, "ranks": ranks},
                              timeout="4s")
    mount = with_mounts(f"mount -t tmpfs -o size=8m none {workspace.target}")
    with held_run(workspace, config, 1, ranks, mount) as run:
        target = Path(f"/proc/{run.driver}/root{workspace.target}")
        (target / "other").write_bytes(bytes(7 * 2**20))
        run.release()
        assert run.wait() == 1
    row = run.row(status="error")
    assert row["reason"].startswith("no space is left on the target")
    assert row["mib_s"] == "" and leftovers(run) == []


@pytest.mark.stack_independent
def test_a_used_up_quota_is_named(workspace):
    quota = {"LD_PRELOAD": str(PRELOADS / "quota.so"), "QUOTA_FOLDER": str(workspace.target)}
    run = workspace.run({**SMALL, "api": "posix", "env": quota}, code=1)
    assert run.row(status="error")["reason"].startswith("the quota")
    assert leftovers(run, workspace.target) == []


@pytest.mark.stack_independent
def test_a_full_disk_under_the_results_ends_the_run(workspace):
    config = workspace.config({**SMALL, "ranks": 1, "sync": False}, repetitions=1000)
    mount = with_mounts(f"mount -t tmpfs -o size=64k none {workspace.target}")
    done = bench("--config", config, "--set", f"targets.tmp={workspace.folder}",
                 "--output", workspace.target / "run", before=mount, code=1)
    assert "samples.csv: No space left on device" in done.stderr
    assert list(workspace.folder.glob("bench-*")) == []


@pytest.mark.stack_independent
def test_two_runs_on_one_target_leave_each_other_alone(workspace):
    (workspace.target / "bench-0123456789abcdef.1").mkdir()
    (workspace.target / "mine.dat").write_text("precious")
    others = set(workspace.target.iterdir())
    with held_run(workspace, workspace.config(SMALL), 2) as first:
        in_use = set(workspace.target.rglob("*"))
        second = workspace.run(SMALL)
        bench("--resume", second.folder)
        assert set(workspace.target.rglob("*")) == in_use
        first.release()
        assert first.wait() == 0
    assert first.row()["case"] == second.row()["case"]
    assert_complete(first)
    assert_complete(second)
    assert set(workspace.target.iterdir()) == others


def test_a_colon_in_the_path_is_not_taken_for_a_kind_of_file_system(workspace):
    target = workspace.target / "run:1"
    target.mkdir()
    run = workspace.run({**SMALL, "io": ["ompio", "romio"], "api": ["mpiio", "netcdf", "pnetcdf"]},
                        "--keep", targets={"tmp": str(target)})
    assert len(run.rows(status="ok", verified="yes")) == 6
    assert {Path(row["file"]) for row in run.summary} == set(target.iterdir())
    assert leftovers(run) == []
