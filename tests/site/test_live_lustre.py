"""On the Lustre folder BENCH_LUSTRE, with lfs as the judge. It writes some 30 MiB."""
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import Workspace

CASE = {"shape": "512x512", "dtype": "int32", "api": "mpiio"}
# lfs getstripe's fields that describe a layout, and not the objects that it happened to get.
FIELDS = r"(e_start|e_end|stripe_count|stripe_size|extension_size|pattern|pool): +(\S+)"


def lfs(*words):
    return subprocess.check_output(["lfs", *map(str, words)], text=True)


def layout_of(path):
    fields = re.findall(FIELDS, lfs("getstripe", path))
    assert fields
    return fields


def layout_from(folder, arguments, size):
    """That of a file which was written after lfs itself had set the folder's."""
    folder.mkdir()
    lfs("setstripe", *arguments.split(), folder)
    (folder / "file").write_bytes(bytes(size))
    return layout_of(folder / "file")


@pytest.fixture
def lustre(tmp_path):
    with tempfile.TemporaryDirectory(dir=os.environ["BENCH_LUSTRE"]) as folder:
        yield Workspace(tmp_path, Path(folder))


def test_layouts_are_set_and_read_as_lfs_does(lustre):
    pools = [name.split(".")[1] for name in lfs("pool_list", lustre.target).splitlines()[1:]]
    layouts = ["-c -1 -S 256K", "-c 2 -S 256K", "-i 1 -c 1 -S 256K", "-o 0,1 -S 256K",
               "-C 8 -S 128K", "-C -2 -S 128K", "-E 128K -L mdt -E -1 -c 2 -S 128K",
               "-N -c 1 -S 256K -N -c 2 -S 512K", "-E 128M -z 64M -c 1 -E -1 -z 64M -c 2",
               "-E 256K -c 1 -S 64K -E 4M -c 2 -S 256K -E -1 -c 4 -S 1M",
               "-E 256K -c 2 -S 64K -E -1",
               *(f"{layout} -p {pool}" for pool in pools[:1] for layout in (
                   "-c 1 -S 256K", "-E 256K -c 1 -S 64K -E -1 -c -1 -S 256K"))]
    run = lustre.run({**CASE, "setstripe": layouts}, "--keep")
    for index, (asked, row) in enumerate(zip(layouts, run.summary, strict=True)):
        assert (row["status"], row["verified"]) == ("ok", "yes"), row["reason"]
        ours, used = layout_of(row["file"]), row["layout_used"].lstrip("'")
        assert ours == layout_from(lustre.target / f"asked{index}", asked, 2**20), asked
        assert ours == layout_from(lustre.target / f"used{index}", used, 2**20), used


@pytest.mark.parametrize("folder, case", [("-c 2", "-o 0"), ("-i 0 -c 1", "default"),
                                          ("-E 64K -c 1 -S 64K -E -1 -i 0 -c 1", "default")])
def test_the_room_of_a_chosen_ost_is_what_lfs_reports(lustre, folder, case):
    lfs("setstripe", *folder.split(), lustre.target)
    row = lustre.run({**CASE, "setstripe": case}).row(status="ok")
    name, kib = re.search(r"(\S+-OST0000)_UUID +\d+ +\d+ +(\d+)", lfs("df", lustre.target)).groups()
    if "quota" not in row["room_limit"]:
        assert name in row["room_limit"]
        assert int(row["room_bytes"]) == pytest.approx(int(kib) * 1024, rel=0.1)
    assert int(row["room_bytes"]) <= 1.1 * int(kib) * 1024


def test_romio_needs_the_mounts_file_locks(lustre):
    options = subprocess.check_output(["findmnt", "-no", "OPTIONS", "-T", lustre.target], text=True)
    has_locks = re.search(r"\b(local)?flock\b", options)
    row = lustre.run({"kernel": "hazard", "hazard": "locks", "io": "romio"}, code=None).row()
    assert row["status"] == ("ok" if has_locks else "crash")
    assert has_locks or "noflock" in row["reason"]
