"""What a plan is made from, measured on storage whose limits are planted."""
import pytest

from harness import BUILD

pytestmark = pytest.mark.stack_independent


def throttle(workspace, **rates):
    return {"LD_PRELOAD": str(BUILD / "tests/preload/throttle.so"),
            "THROTTLE_PATH": str(workspace.target), "THROTTLE_STATE": str(workspace.folder),
            **{f"THROTTLE_{name}": str(rate) for name, rate in rates.items()}}


def test_a_copy_pays_for_its_read_and_leaves_nothing(workspace):
    local = workspace.folder / "local"
    local.mkdir()
    copy = {"kernel": "copy", "target": "scratch", "shape": "2561x1024",
            "env": throttle(workspace, READ=25, READ_PATH=local, RANK=50)}
    run = workspace.run({**copy, "from_target": ["tmp", "gone", "unset"]}, warmup=0, targets={
        "tmp": str(local), "scratch": str(workspace.target), "gone": str(local / "gone"),
        "unset": "${NOT_SET}"})
    row = run.row(from_target="tmp")
    assert (row["status"], row["verified"], row["files_used"]) == ("ok", "yes", "per-rank")
    assert float(row["time_s"]) >= 5 / 25 + 5 / 50 and row["bytes"] == row["call_bytes"]
    for name, cause in ("gone", "No such file"), ("unset", "NOT_SET"):
        assert cause in run.row(from_target=name, status="skipped")["reason"]
    assert [*local.iterdir(), *workspace.target.iterdir()] == []
