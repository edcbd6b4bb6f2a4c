import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

# In CI, the tests of real Slurm always run.
CAN_LEAVE_OUT_SLURM = os.geteuid() != 0 and not os.environ.get("CI")

# Started first, so that none of them runs alone at the end.
LONGEST = [f"test_{name}.py" for name in (
    "manual", "tune", "plot", "tune_program", "workloads", "shrink", "real_data", "explain",
    "doctor", "iterating", "slurm", "irregular", "write_read", "verdicts", "safe_advice")]


@pytest.fixture(scope="session", autouse=True)
def own_temporary_folder(tmp_path_factory):
    """Two mpiruns that share one may remove the folder that the other is making in it."""
    tmp_path_factory.getbasetemp()
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", folder)
        patch.setattr(tempfile, "tempdir", folder)
        yield


@pytest.fixture(scope="session", autouse=True)
def no_sieving_in_gio():
    """The data sieving of PnetCDF 1.15.0's own driver now and then undoes another rank's write."""
    from harness import bench
    with pytest.MonkeyPatch.context() as patch:
        if "1.15.0" in bench("--version").stdout:
            patch.setenv("PNETCDF_HINTS", "ds_write=disable")
        yield


@pytest.fixture(scope="session")
def in_memory(tmp_path_factory):
    """Makes workspaces for tests that plant a delay or set a limit of time. On a disk that other
    tests sync, any call can stall for longer than that."""
    from harness import Workspace
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        yield lambda: Workspace(tmp_path_factory.mktemp("work"), Path(tempfile.mkdtemp(dir=memory)))


@pytest.fixture
def workspace(request, tmp_path):
    from harness import Workspace
    if request.node.get_closest_marker("in_memory"):
        return request.getfixturevalue("in_memory")()
    return Workspace(tmp_path)


def pytest_collection_modifyitems(config, items):
    from harness import bench
    on_mpich = "MPICH" in bench("--version").stdout
    items[:] = [item for item in items if (item.path.name == "test_mpich.py") == on_mpich]
    items.sort(key=lambda item: [*LONGEST, item.path.name].index(item.path.name))
    if CAN_LEAVE_OUT_SLURM:
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("slurm")])
        items[:] = [item for item in items if not item.get_closest_marker("slurm")]


def pytest_terminal_summary(terminalreporter):
    if CAN_LEAVE_OUT_SLURM:
        terminalreporter.write_line("Notice: the tests of real Slurm need root, and were left out.")
