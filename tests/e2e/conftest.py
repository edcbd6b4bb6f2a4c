import pytest

pytest.register_assert_rewrite("harness")


@pytest.fixture
def workspace(tmp_path):
    from harness import Workspace
    return Workspace(tmp_path)
