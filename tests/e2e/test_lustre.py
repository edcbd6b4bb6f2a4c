"""Striping, on a preloaded stand-in for Lustre."""
import os
import struct
import subprocess

import pytest
from driver_support import PRELOADS, SMALL, assert_all_ok, warning_tags
from harness import ROOT


def plain_layout(count, size, pool=b"", first_ost=0xFFFF):
    magic = 0x0BD30BD0 if pool else 0x0BD10BD0
    return (struct.pack("<II16xIHH", magic, 1, size, count, first_ost)
            + pool.ljust(16 * bool(pool), b"\0"))


def run_on_lustre(workspace, matrix, code=0, layout=None, system=None, **env):
    """`system` has the files of /sys and /proc that the client would offer."""
    lustre = workspace.folder / "lustre"
    lustre.mkdir(exist_ok=True)
    if layout:
        (lustre / ".layout").write_bytes(layout)
    for name, text in (system or {}).items():
        path = workspace.folder / "system" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    preload = f"{PRELOADS / 'fake_lustre.so'} {os.environ.get('LD_PRELOAD', '')}"
    run = workspace.run(matrix, targets={"tmp": str(workspace.target), "lustre": str(lustre)},
                        env={"LD_PRELOAD": preload, "FAKE_LUSTRE": str(lustre),
                             "FAKE_LUSTRE_SYSTEM": str(workspace.folder / "system"), **env},
                        code=code)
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
    asked = [{"stripe_count": 2}, {"stripe_size": "2 MiB"}, {"setstripe": "-E 1m -c1 -E eof -c 4"},
             {"setstripe": "-c 2 -p disk"}, {"setstripe": "-o 1,3 -S 256K"}, {}]
    run = run_on_lustre(workspace, [{**SMALL, "target": "lustre", **case} for case in asked],
                        layout=plain_layout(6, 2**23, pool=b"flash"))
    assert [row["layout_used"].lstrip("'") for row in run.summary] == [
        "-c 2 -S 8M -p flash", "-c 6 -S 2M -p flash", "-E 1M -c 1 -p flash -E -1 -c 4 -p flash",
        "-c 2 -S 1M -p disk", "-o 1,3 -S 256K", "-c 6 -S 8M -p flash"]


@pytest.mark.stack_independent
@pytest.mark.parametrize("client, misreads", [("2.12.9_ddn38", True), ("2.14.52", False)])
def test_ompio_is_said_to_misread_a_progressive_layout_on_old_clients(workspace, client, misreads):
    run = run_on_lustre(
        workspace, {**SMALL, "target": "lustre", "io": "ompio", "fcoll": "dynamic_gen2",
                    "stripe_count": ["default", 2]},
        layout=(ROOT / "tests/lustre-layouts/pfl.dir.lov").read_bytes(),
        system={"sys/fs/lustre/version": client + "\n"})
    assert ["striping" in warning_tags(row) for row in run.summary] == [misreads, False]


@pytest.mark.stack_independent
def test_the_room_is_that_of_the_layouts_osts_pool_and_quota(workspace):
    rooms = {"-c 1": (90, "striping over 1 OST"), "-c 2": (160, "striping over 2 OSTs"),
             "-c -1": (140, "the fullest OST"), "-c 2 -p flash": (70, "the pool flash"),
             "-o 0,3": (70, "the layout's OST fake-OST0003"), "-c 3": (170, "the project's quota"),
             "-i 3 -c 2": (70, "the layout's OST fake-OST0003"),
             "-E 4M -c 1 -p flash -E -1 -c 1 -p none": (94, "striping over 1 OST")}
    lustre = {"FAKE_LUSTRE_OSTS": "90 80 70 35 20", "FAKE_LUSTRE_QUOTA_MIB": "170", "system": {
        "proc/fs/lustre/lov/fake-clilov/pools/flash": "fake-OST0002_UUID\nfake-OST0003_UUID\n"}}
    case = {**SMALL, "target": "lustre", "api": "posix", "dtype": "int8"}
    run = run_on_lustre(workspace, [
        {**case, "setstripe": list(rooms)},
        {**case, "shape": "1024x96000", "files": ["shared", "per-rank"]},
        {**case, "shape": "1024x1024", "records": 1000, "stonewall": "5s"}], **lustre)
    assert [(int(row["room_bytes"]) / 2**20, row["room_limit"])
            for row in run.summary[:len(rooms)]] == list(rooms.values())
    assert [(int(row["layout_room_bytes"]) / 2**20, row["layout_room_limit"])
            for row in run.summary[0:4:3]] == [
        (170, "the project's quota"), (105, "the pool flash")]
    assert "striping over 1 OST" in run.row(files="shared", status="skipped")["reason"]
    assert run.row(files="per-rank")["status"] == "ok"
    # Lustre may choose the fullest OST.
    assert 0 < int(run.row(records=1000)["file_bytes"]) <= 35 * 2**20
    found = run.record["file_systems"]["lustre"]
    assert (found["usable_bytes"], found["limited_by"], found["osts"]) == (
        170 * 2**20, "the project's quota", 4)


@pytest.mark.stack_independent
def test_the_room_heeds_the_first_ost_that_the_folder_has(workspace):
    run = run_on_lustre(workspace, {**SMALL, "target": "lustre", "api": "posix", "ranks": 1},
                        layout=plain_layout(1, 2**20, first_ost=1), FAKE_LUSTRE_OSTS="900 40")
    assert (int(run.row()["room_bytes"]), run.row()["room_limit"]) == (
        40 * 2**20, "the layout's OST fake-OST0001")
    assert run.record["file_systems"]["lustre"]["usable_bytes"] == 40 * 2**20


@pytest.mark.stack_independent
def test_a_full_ost_is_named(workspace):
    run = run_on_lustre(workspace, {**SMALL, "target": "lustre", "api": "posix"}, code=1,
                        FAKE_LUSTRE_FILLS="1")
    assert run.row(status="error")["reason"].startswith("the OST fake-OST0000 is full")
