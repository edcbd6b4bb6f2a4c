"""Striping, on a preloaded stand-in for Lustre."""
import struct
import subprocess

import pytest
from driver_support import PRELOADS, SMALL, assert_all_ok, warning_tags


def plain_layout(count, size, pool=b""):
    magic = 0x0BD30BD0 if pool else 0x0BD10BD0
    return struct.pack("<II16xIHH", magic, 1, size, count, 0) + pool.ljust(16 * bool(pool), b"\0")


def run_on_lustre(workspace, matrix, code=0, layout=None, **env):
    lustre = workspace.folder / "lustre"
    lustre.mkdir()
    if layout:
        (lustre / ".layout").write_bytes(layout)
    run = workspace.run(matrix, targets={"tmp": str(workspace.target), "lustre": str(lustre)},
                        env={"LD_PRELOAD": str(PRELOADS / "fake_lustre.so"),
                             "FAKE_LUSTRE": str(lustre), **env}, code=code)
    assert {path.name for path in lustre.iterdir()} <= {".layout"}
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


@pytest.mark.stack_independent
def test_what_is_not_set_stays_as_the_folder_has_it(workspace):
    case = {**SMALL, "target": "lustre"}
    run = run_on_lustre(workspace, [{**case, "stripe_count": 2}, {**case, "stripe_size": "2 MiB"}],
                        layout=plain_layout(6, 2**23, pool=b"flash"))
    assert [(row["stripe_count_used"], row["stripe_size_used"]) for row in run.summary] == [
        ("2", str(2**23)), ("6", str(2**21))]


@pytest.mark.stack_independent
def test_ompio_is_said_to_misread_a_progressive_layout(workspace):
    parts = [(0, 4096, plain_layout(1, 2**20)), (4096, 2**64 - 1, plain_layout(4, 2**22))]
    layout = struct.pack("<IIIHH16x", 0x0BD60BD0, 192, 0, 0, len(parts))
    for index, (start, end, _) in enumerate(parts):
        layout += struct.pack("<IIQQII16x", index, 0, start, end, 128 + 32 * index, 32)
    run = run_on_lustre(workspace, {
        **SMALL, "target": "lustre", "io": "ompio", "fcoll": ["dynamic_gen2", "vulcan"],
        "stripe_count": ["default", 2]}, layout=layout + b"".join(part[2] for part in parts))
    assert {row["stripe_size_used"] for row in run.summary} == {str(2**22)}
    assert [(row["fcoll"], row["stripe_count"]) for row in run.summary
            if "misreads this progressive layout" in row["warnings"]] == [
        ("dynamic_gen2", "default")]
