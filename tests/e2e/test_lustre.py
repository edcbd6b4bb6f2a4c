"""Striping, on a preloaded stand-in for Lustre."""
import subprocess

import pytest
from driver_support import PRELOADS, SMALL, assert_all_ok, warning_tags


def run_on_lustre(workspace, matrix, code=0, **env):
    lustre = workspace.folder / "lustre"
    lustre.mkdir()
    run = workspace.run(matrix, targets={"tmp": str(workspace.target), "lustre": str(lustre)},
                        env={"LD_PRELOAD": str(PRELOADS / "fake_lustre.so"),
                             "FAKE_LUSTRE": str(lustre), **env}, code=code)
    assert list(lustre.iterdir()) == []
    return run


def test_stripes_are_set_for_every_mpi_io_and_read_back(workspace):
    run = run_on_lustre(workspace, {
        **SMALL, "api": ["mpiio", "posix"], "io": ["ompio", "romio"],
        "stripe_count": ["default", 4, "all", 16], "stripe_size": ["default", "4 MiB"]})
    assert_all_ok(run)
    assert run.record["file_systems"]["lustre"]["type"] == "lustre"
    assert len(run.rows(target="lustre", fs_type="lustre")) == 24
    for row in run.rows(target="lustre"):
        count = {"default": "1", "4": "4", "all": "8", "16": "8"}[row["stripe_count"]]
        size = 2**20 if row["stripe_size"] == "default" else 2**22
        assert (row["stripe_count_used"], row["stripe_size_used"]) == (count, str(size))
        assert ("striping" in warning_tags(row)) == (row["stripe_count"] == "16")
    assert "driver" not in warning_tags(run.rows(target="lustre", api="posix")[0])
    has_driver = "fs: lustre" in subprocess.check_output(["ompi_info"], text=True)
    assert ("driver" in warning_tags(run.rows(target="lustre", io="ompio")[0])) != has_driver
    elsewhere = run.rows(target="tmp")
    assert len(elsewhere) == 3
    assert {row[column] for row in elsewhere for column in row if "stripe" in column} == {""}


@pytest.mark.stack_independent
def test_a_striping_that_lustre_refuses_is_an_error(workspace):
    run = run_on_lustre(workspace, {**SMALL, "target": "lustre", "stripe_count": 4}, code=1,
                        FAKE_LUSTRE_FORBIDS="1")
    assert "Lustre refused the striping" in run.row(status="error")["reason"]
