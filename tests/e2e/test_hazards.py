"""The hazards fail where the installed libraries are known to be wrong, and nowhere else."""
import os

import pytest
import yaml
from harness import BUILD, ROOT, bench
from injection import leftovers

NO_LOCKS = f"{BUILD}/tests/preload/no_locks.so {os.environ.get('LD_PRELOAD', '')}".strip()
ON_DEBIAN = "Open MPI v4.1.4" in bench("--version").stdout
SHIPPED = yaml.safe_load((ROOT / "configs" / "hazards.yaml").read_text())["matrix"]
AGGREGATORS = {"io_ompio_num_aggregators": 2}
NO_SIEVING = {"fbtl_posix_write_datasieving": 0}


def hazards(workspace, *blocks, **settings):
    run = workspace.run([{"kernel": "hazard", **block} for block in blocks], code=1, warmup=0,
                        **settings)
    assert not leftovers(run, workspace.target)
    return run


def failures(run, **wanted):
    return {row["hazard"]: row["status"] for row in run.rows(**wanted) if row["status"] != "ok"}


def test_each_component_has_its_own_faults(workspace):
    run = hazards(workspace, {"hazard": SHIPPED["hazard"], "io": ["ompio", "romio"]})
    assert len(run.summary) == 20
    assert failures(run, io="ompio") == {"coordinates": "error",
                                         **({"append": "corrupt"} if ON_DEBIAN else {})}
    assert failures(run, io="romio") == {
        "nonblocking-cyclic": "crash", "stacked-view": "corrupt", "holes": "corrupt",
        "colon": "error", "coordinates": "error"}
    assert "Results are in" in run.done.stdout and "export" not in run.done.stdout
    assert "nc_enddef" in run.row(io="ompio", hazard="coordinates")["reason"]


@pytest.mark.stack_independent
def test_the_faults_of_ompio_4_1_come_and_go_with_their_settings(workspace):
    """The slow reads make sure that the race strikes, however few cores there are."""
    racing = {"ranks": 4, "env": {"LD_PRELOAD": NO_LOCKS}}
    run = hazards(
        workspace, {"hazard": "padded-struct", "fcoll": "two_phase", "label": "unsafe"},
        {**racing, "hazard": "small-writes", "mca": AGGREGATORS, "label": "unsafe"},
        {**racing, "hazard": ["small-writes", "cartesian", "holes"], "label": "default"},
        {**racing, "hazard": ["small-writes", "cartesian", "holes"], "label": "sound",
         "mca": {**AGGREGATORS, **NO_SIEVING}})
    assert failures(run, label="unsafe") == {"padded-struct": "corrupt", "small-writes": "corrupt"}
    assert failures(run, label="default") == {"cartesian": "corrupt", "holes": "corrupt"}
    assert not failures(run, label="sound")


@pytest.mark.stack_independent
def test_wrong_data_at_the_end_of_a_launch_is_not_held_against_its_other_cases(workspace):
    run = hazards(workspace, {"hazard": "holes", "io": "romio", "label": ["a", "b"]})
    assert [row["status"] for row in run.summary] == ["corrupt"] * 2
    assert len(list(run.folder.glob("logs/launch-*.log"))) == 1


def test_romio_needs_locks_unless_it_does_not_sieve(workspace):
    run = hazards(workspace, *({
        "hazard": "locks", "io": "romio", "hints": [{}, {"romio_ds_write": "disable"}],
        "label": mode, "env": {"LD_PRELOAD": NO_LOCKS, "NO_LOCKS": mode}}
        for mode in ("local", "refused")))
    assert run.row(label="local", hints="")["status"] == "corrupt"
    assert "noflock" in run.row(label="refused", hints="")["reason"]
    assert not failures(run, hints="romio_ds_write=disable")
