"""bench destroys no file of the user's, and records no secret."""
import os
import shutil
import stat
import subprocess

import pytest
import yaml
from harness import BENCH, ROOT, Run, bench
from synthetic import case, steady, write_run, write_table

pytestmark = pytest.mark.stack_independent
RELEASED = ROOT / "tests" / "e2e" / "released" / "finished"


def junit(path, code=0):
    return bench("compare", RELEASED, "--by", "io", "--junit", path, code=code)


def test_an_output_that_is_a_link_or_a_pipe_stays_one(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "link").symlink_to("real")
    (tmp_path / "dangling").symlink_to("new")
    (tmp_path / "twin").write_text("old")
    os.link(tmp_path / "twin", tmp_path / "hard")
    for name, behind in ("link", "real"), ("dangling", "new"), ("hard", "twin"):
        junit(tmp_path / name)
        assert "<testsuites" in (tmp_path / behind).read_text()
        assert (tmp_path / name).samefile(tmp_path / behind)
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    junit(tmp_path / "pipe")
    assert b"<testsuites" in os.read(reader, 1 << 16) and (tmp_path / "pipe").is_fifo()
    os.close(reader)


def test_an_output_that_is_the_jobs_log_follows_what_the_log_has(tmp_path):
    (tmp_path / "stdout").symlink_to("/proc/self/fd/1")
    with open(tmp_path / "log", "w") as log:
        print("earlier", file=log, flush=True)
        subprocess.run([BENCH, "compare", RELEASED, "--by", "io", "--junit", tmp_path / "stdout"],
                       stdout=log, check=True)
    text = (tmp_path / "log").read_text()
    assert text.startswith("earlier\n") and 0 < text.index("romio") < text.index("<testsuites")


def test_an_output_keeps_its_mode_and_its_neighbours(tmp_path):
    names = ["out.xml", "out.xml.0.part", "out.xml.part"]
    for name in names:
        (tmp_path / name).write_text("mine")
    (tmp_path / "out.xml").chmod(0o600)
    junit(tmp_path / "out.xml")
    assert [path.name for path in sorted(tmp_path.iterdir())] == names
    assert [(tmp_path / name).read_text() == "mine" for name in names] == [False, True, True]
    assert stat.S_IMODE((tmp_path / "out.xml").stat().st_mode) == 0o600


def test_an_output_is_never_a_config_or_a_file_of_the_run(tmp_path):
    run = shutil.copytree(RELEASED, tmp_path / "run")
    (tmp_path / "config.yaml").write_text("rounds: 3\n")
    (tmp_path / "link.xml").symlink_to(run / "run.yaml")
    for path in run / "summary.csv", tmp_path / "config.yaml", tmp_path / "link.xml":
        before = path.read_bytes()
        for command in "compare", "history":
            assert "destroy" in bench(command, run, "--junit", path, code=2).stderr
        assert path.read_bytes() == before


def files_with(folder, word):
    return [path.name for path in folder.rglob("*") if path.is_file()
            and word.encode() in path.read_bytes()]


def test_secrets_reach_the_ranks_but_no_file_also_after_a_resume(workspace):
    seen = workspace.folder / "seen"
    launcher = workspace.folder / "launcher"
    launcher.write_text(f'#!/bin/sh\necho "$HDF5_ROS3_SECRET_KEY $*" | tee -a {seen}\n'
                        'shift 3\nexec mpirun --allow-run-as-root -n 1 "$@"\n')
    launcher.chmod(0o755)
    run = workspace.run(
        {"api": "posix", "ranks": 1, "shape": 64,
         "env": [{"DB_PASSWORD": "s3cr3t-one"}, {"DB_PASSWORD": "s3cr3t-two"}]},
        "--set", "launcher_args=[--password, s3cr3t-6]",
        "--set", "env.API_TOKEN=s3cr3t 3", launcher=f"{launcher} --token=s3cr3t-4 {{command}}",
        env={"HDF5_ROS3_SECRET_KEY": "s3cr3t-five", "HDF5_URL": "https://me:s3cr3t@host/x"})
    assert run.record["environment"]["inherited"]["HDF5_ROS3_SECRET_KEY"] == "(hidden)"
    assert len({row["env"] for row in run.rows(status="ok")}) == 2
    for ending in "-one", "-two", " 3", "-4", "-five", "-6":
        assert f"s3cr3t{ending}" in seen.read_text()

    resume = ["--resume", run.folder, "--set", "rounds=2"]
    assert "export it as token" in bench(*resume, code=2).stderr
    again = bench(*resume, env={
        "password": "s3cr3t-e",
        "token": "s3cr3t-a", "API_TOKEN": "s3cr3t-b", "DB_PASSWORD": "s3cr3t-c",
        "DB_PASSWORD_2": "s3cr3t-d", "HDF5_ROS3_SECRET_KEY": "s3cr3t-new",
        "HDF5_URL": "https://me:s3cr3t-new@host/x"})
    assert len(run.rows(status="ok", rounds=2)) == 2
    assert "DB_PASSWORD=s3cr3t-d" in seen.read_text()
    assert "--password s3cr3t-e" in seen.read_text()
    assert files_with(run.folder, "s3cr3t") == []
    assert "s3cr3t" not in run.done.stdout + run.done.stderr + again.stdout + again.stderr


def test_resuming_a_run_with_a_plain_secret_does_not_repeat_it(workspace):
    run = workspace.run({"api": "posix", "ranks": 1, "shape": 64})
    record = run.record
    matrix = record["config"]["matrix"]
    [block] = matrix if isinstance(matrix, list) else [matrix]
    record["config"]["matrix"] = [block, block | {"env": {"API_TOKEN": "s3cr3t"}}]
    (run.folder / "run.yaml").write_text(yaml.safe_dump(record))
    again = bench("--resume", run.folder)
    assert "API_TOKEN=(hidden)" in again.stdout and "s3cr3t" not in again.stdout + again.stderr
    assert files_with(run.folder, "s3cr3t") == ["run.yaml"]


def test_the_secrets_of_an_older_folder_stay_out_of_its_report_and_advice(tmp_path):
    old = Run(shutil.copytree(RELEASED, tmp_path / "old"))
    record = old.record
    record["environment"]["inherited"]["HDF5_ROS3_SECRET_KEY"] = "s3cr3t"
    record["command"] += ["--set", "env={API_TOKEN: s3cr3t}", "--password", "s3cr3t",
                          "sh", "-c", "fetch --token s3cr3t --api-key 'a s3cr3t'"]
    (old.folder / "run.yaml").write_text(yaml.safe_dump(record))
    rows = [row | {"env": "API_TOKEN=s3cr3t"} for row in old.summary]
    next(row for row in rows if row["kernel"] == "write").update(status="crash", log="crash.log")
    (old.folder / "crash.log").write_text("$ mpirun bench internal with API_TOKEN=s3cr3t\nlast\n")
    write_table(old.folder / "summary.csv", rows)
    bench("plot", old.folder, "--output", tmp_path / "report", "--where", "kernel=write")
    assert files_with(tmp_path / "report", "HDF5_ROS3_SECRET_KEY") == ["report.html"]
    assert files_with(tmp_path / "report", "internal with API_TOKEN") == ["report.html"]
    assert files_with(tmp_path / "report", "s3cr3t") == []

    write_run(tmp_path / "two", [case(steady(1), env="API_TOKEN=s3cr3t"), case(steady(5))])
    script = bench("compare", tmp_path / "two", "--by", "env", "--overall", "--shell").stdout
    assert 'export API_TOKEN="${API_TOKEN:?}"' in script and "s3cr3t" not in script
