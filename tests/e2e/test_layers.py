"""The check of the layering, on small trees that break it."""
import subprocess

import pytest
from harness import ROOT

pytestmark = pytest.mark.stack_independent


@pytest.mark.parametrize("includes, fault", [
    ({"bench/cli/a.c": "kernels/base/b.h", "kernels/c.c": "kernels/model/d.h"}, ""),
    ({"kernels/base/a.c": "kernels/model/b.h"}, "not in a folder before kernels/base"),
    ({"kernels/a.c": "bench/cli/b.h"}, "not in a folder before kernels"),
    ({"bench/run/driver/a.c": "bench/cli/b.h"}, "not in a folder before bench/run/driver"),
    ({"bench/run/launch/a.c": "bench/run/driver/b.h"}, "not in a folder before bench/run/launch"),
    ({"bench/new/a.c": "kernels/base/b.h"}, "bench/meson.build does not list new"),
    ({"bench/cli/a.c": "bench/cli/b.h", "bench/cli/b.c": "bench/cli/a.h"}, "a circle"),
])
def test_names_what_breaks_the_layering(tmp_path, includes, fault):
    files = {"kernels/meson.build": "subdir('base')\nsubdir('model')\n",
             "bench/meson.build": "subdir('run')\nsubdir('cli')\n",
             "bench/run/meson.build": "subdir('launch')\nsubdir('driver')\n",
             **{f"{folder}/meson.build": "" for folder in (
                 "kernels/base", "kernels/model", "bench/run/launch", "bench/run/driver",
                 "bench/cli")},
             **{name: f'#include "{header}"\n' for name, header in includes.items()}}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    done = subprocess.run([ROOT / "scripts" / "check-layers", tmp_path], capture_output=True,
                          text=True)
    assert (done.returncode, bool(done.stderr)) == (int(bool(fault)), bool(fault))
    assert fault in done.stderr
