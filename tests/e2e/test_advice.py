"""Advice names only what took effect, and all that it takes to get the measured effect."""
import pytest

from harness import bench
from synthetic import MIB, case, closing, rows_of, steady, write_run

pytestmark = pytest.mark.stack_independent

MANIFEST = {"versions": {"mpi": "Open MPI v4.1.4"}}
UNUSED = "component: fcoll vulcan had no effect, since ompio's independent calls use none"


@pytest.mark.parametrize("axis, plain, value, warning", [
    ("fcoll", "default", "vulcan", UNUSED),
    ("btl", "default", "tcp", "component: btl tcp had no effect, since Open MPI selected ucx"),
    ("env", "", "OMPI_MCA_ioo=ompio", "ignored: this Open MPI has no MCA variable ioo")])
def test_a_setting_without_effect_is_not_credited(tmp_path, axis, plain, value, warning):
    folder = write_run(tmp_path / "run", [case(steady(2), **{axis: plain}),
                                          case(steady(1), **{axis: value}, warnings=warning)],
                       **MANIFEST)
    for flags in [], ["--by", axis], ["--by", axis, "--overall"]:
        shown = " ".join(bench("compare", folder, *flags).stdout.split())
        assert f"not advised: {warning.partition(': ')[2]}." in shown
        assert not any(advice in shown for advice in ("Use ", "export"))
    assert warning.partition(": ")[2] in rows_of("compare", folder, "--by", axis)[0]["note"]


def test_an_unused_component_does_not_ride_along_with_the_winner(tmp_path):
    folder = write_run(tmp_path / "run", [
        case(steady(seconds), pml=pml, fcoll="vulcan", warnings=UNUSED)
        for pml, seconds in (("ob1", 2), ("ucx", 1))], **MANIFEST)
    shown = bench("compare", folder).stdout
    assert "export OMPI_MCA_pml=ucx" in shown and "OMPI_MCA_fcoll" not in shown


def test_striping_is_advised_whole(tmp_path):
    folder = write_run(tmp_path / "run", [
        case(steady(8 / count), stripe_count=count, stripe_count_used=count,
             stripe_size_used=4 * MIB) for count in (1, 8)], **MANIFEST)
    assert "lfs setstripe -c 8 -S 4M " in bench("compare", folder).stdout


def test_a_plan_does_not_choose_a_tunable_that_had_no_effect(tmp_path):
    warning = "ignored: no known library reads the hint cb_nodez (did you mean cb_nodes?)"
    folder = write_run(tmp_path / "run", [
        case(steady(2)), case(steady(1), hints="cb_nodez=2", warnings=warning)])
    advice = closing("plan", folder, "--size", "64MiB")
    assert "takes 2.00 s" in advice and "cb_nodez" not in advice
    assert "did you mean" in closing("plan", folder, "--size", "64MiB",
                                     "--where", "hints=cb_nodez=2")
