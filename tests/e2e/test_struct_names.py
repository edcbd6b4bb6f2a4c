"""The check that a struct's name has one meaning."""
import subprocess

import pytest
from harness import ROOT

pytestmark = pytest.mark.stack_independent


@pytest.mark.parametrize("other, fault", [("struct row {", True), ("struct row *next;", False)])
def test_a_name_may_be_used_anywhere_but_defined_once(tmp_path, other, fault):
    for folder, text in {"kernels": "struct row {", "bench": other}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "meson.build").touch()
        (tmp_path / folder / "a.c").write_text(text)
    done = subprocess.run([ROOT / "scripts" / "check-layers", tmp_path], capture_output=True,
                          text=True)
    assert (done.returncode, "struct row is also defined in" in done.stderr) == (fault, fault)
