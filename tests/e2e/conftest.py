import os

import pytest

pytest.register_assert_rewrite("harness")

# In CI, the tests of real Slurm always run.
CAN_LEAVE_OUT_SLURM = os.geteuid() != 0 and not os.environ.get("CI")


@pytest.fixture
def workspace(tmp_path):
    from harness import Workspace
    return Workspace(tmp_path)


def pytest_collection_modifyitems(config, items):
    from harness import bench
    on_mpich = "MPICH" in bench("--version").stdout
    items[:] = [item for item in items if (item.path.name == "test_mpich.py") == on_mpich]
    if CAN_LEAVE_OUT_SLURM:
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("slurm")])
        items[:] = [item for item in items if not item.get_closest_marker("slurm")]


def pytest_terminal_summary(terminalreporter):
    if CAN_LEAVE_OUT_SLURM:
        terminalreporter.write_line("Notice: the tests of real Slurm need root, and were left out.")
