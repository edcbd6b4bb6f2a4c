import glob
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, bench

FAULTS = BUILD / "tests" / "preload" / "faults.so"


def doctor(workspace, *flags, code=0, **variables):
    return bench("doctor", *flags, "--set", f"targets.tmp={workspace.target}", code=code,
                 env={"TMPDIR": str(workspace.folder), **variables}).stdout


def verdicts(text):
    return dict(re.findall(r"^  ((?:api|io|fcoll|pml|btl|filter|target) \S+) +(\w.*)$", text, re.M))


def test_tries_every_part_of_a_sound_stack(workspace):
    text = doctor(workspace, OMPI_MCA_pml="ob1")
    found = verdicts(text)
    for part in ("api mpiio", "api hdf5", "api netcdf", "api pnetcdf", "api posix", "io ompio",
                 "io romio", "fcoll vulcan", "pml ob1", "pml ucx", "btl sm", "btl tcp",
                 "filter lzf", "filter zstd:3", "filter blosc:lz4:5", "target tmp"):
        assert found[part] == "ok", text
    assert "Open MPI v" in text and "cores" in text and text.endswith("No problems.\n")
    unsafe = text.partition("With the default")[2].partition("With fcoll")[0]
    usual, romio = unsafe.split("With io=")
    assert "(coordinates: an error)" in usual and "colon" not in usual
    assert "a colon in a file's name" in romio and "(stacked-view: wrong data)" in romio
    plugins = Path(shlex.split(re.search(r"HDF5_PLUGIN_PATH=(.*)", text)[1])[0])
    assert len(list(plugins.glob("*.so"))) == 3
    assert not list(workspace.target.iterdir()) and not list(workspace.folder.glob("bench-*"))


@pytest.mark.stack_independent
def test_names_what_fails_and_what_to_do(workspace):
    text = doctor(workspace, "--set", "targets.gone=/no/such/folder", code=1, OMPI_MCA_pml="ob1",
                  LD_PRELOAD=str(FAULTS), FAULT="flip", FAULT_IN="pwrite", FAULT_BYTES="256")
    found = verdicts(text)
    assert (found["api posix"], found["io romio"], found["target gone"]) == (
        "corrupt", "ok", "skipped")
    assert "/no/such/folder: No such file" in text and "--set targets.NAME=FOLDER" in text
    assert "wrong value at index" in Path(re.search(r"Log: (.*)", text)[1]).read_text()


@pytest.mark.stack_independent
def test_notices_a_broken_launcher_a_serial_hdf5_and_a_second_mpi(workspace):
    serial = glob.glob("/usr/lib/*/libhdf5_serial.so.*")[0]
    source = workspace.folder / "other.c"
    source.write_text("int PMPI_Init(void) { return 1; }\n")
    other = workspace.folder / "libothermpi.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", other, source], check=True)
    broken = ("--set", "launcher=false {command}")
    text = doctor(workspace, *broken, code=1, LD_PRELOAD=f"{serial} {other}")
    assert "every part failed" in text and "launcher_args" in text
    assert f"{serial} is a serial HDF5" in text and "a second HDF5" in text
    assert f"a second MPI in the process: {other}" in text

    plugin = workspace.folder / "libsite.so"
    source.write_text("int H5open(void); int use(void) { return H5open(); }\n")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", plugin, source, serial], check=True)
    other.unlink()
    text = doctor(workspace, *broken, code=1, HDF5_PLUGIN_PATH=str(workspace.folder))
    assert f"the plugin {plugin} brings the serial HDF5" in text


@pytest.mark.stack_independent
def test_parts_that_were_not_tried_get_no_diagnosis(workspace):
    text = doctor(workspace, "--set", "budget=300ms", code=1, LD_PRELOAD=str(FAULTS), FAULT="hang")
    assert "Ended early" in text and not verdicts(text).keys() & {"api hdf5", "filter lzf"}
    assert not list(workspace.folder.glob("bench-doctor-*"))
