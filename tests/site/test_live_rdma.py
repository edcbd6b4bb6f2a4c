"""On the RDMA device BENCH_RDMA, with its packet counter as the judge. Nothing else may use it."""
import os
from pathlib import Path

import pytest
from harness import Workspace


def packets_sent():
    port = Path("/sys/class/infiniband", os.environ["BENCH_RDMA"], "ports/1")
    names = ("hw_counters/sent_pkts", "counters/port_xmit_packets")
    return int(next(port / name for name in names if (port / name).exists()).read_text())


@pytest.mark.parametrize("transports, used", [("rc_verbs,ud_verbs,self", "rc_verbs"),
                                              ("tcp,self", "tcp")])
def test_the_transport_is_the_one_that_the_device_saw(tmp_path, transports, used):
    before = packets_sent()
    row = Workspace(tmp_path).run({
        "kernel": "alltoallw", "shape": "512x512", "iterations": 2, "pml": "ucx",
        "mca": {"pml_ucx_tls": "any", "pml_ucx_devices": "any"},
        "env": {"UCX_TLS": transports}}).row(status="ok")
    assert row["transport_used"] == used
    assert (packets_sent() - before > 100) == (used == "rc_verbs")
