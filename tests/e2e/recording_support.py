"""Runs `bench record`, and reads what it wrote."""
import yaml
from driver_support import MPI_ENV, assert_all_ok
from harness import Run, bench, read_csv

ENV = {**MPI_ENV, "OMPI_MCA_pml": "ob1"}


class Recording:
    def __init__(self, place, *command, flags=(), code=0, before=()):
        self.folder = place / "seen"
        self.done = bench("record", "--output", self.folder, *flags, "--", *command, cwd=place,
                          env=ENV, code=code, before=before)
        self.said = " ".join(self.done.stderr.split())

    def load(self, name):
        return yaml.safe_load((self.folder / f"{name}.yaml").read_text())

    def arrays(self, name, *keys):
        return sorted(tuple(str(array.get(key, "")) for key in keys)
                      for array in self.load(name)["arrays"])

    @property
    def times(self):
        return read_csv(self.folder / "recorded.csv")

    def replay(self):
        """Every workload runs, verifies, and moves the bytes that the recording says."""
        output = self.folder.with_name("replay")
        run = Run(output, bench("--config", self.folder / "config.yaml", "--output", output,
                                *("--set", "rounds=1", "--set", "repetitions=1"),
                                *("--set", "warmup=0", "--set", "pml=ob1")))
        assert_all_ok(run)
        assert ({(row["workload"] + ".yaml", row["bytes"], row["ranks"]) for row in run.summary}
                == {(row["workload"], row["replay_bytes"], row["ranks"]) for row in self.times
                    if row["api"] != "posix"})
        return run
