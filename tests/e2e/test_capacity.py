"""The limits of storage and the drain: planted in real runs, and in seeded simulations."""
import json
import math
import random

import pytest
from pytest import approx

from harness import BUILD, bench
from synthetic import GIB, MIB, case, noisy, rows_of, steady, write_run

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


def bounds(row):
    return float(row["time_s_lo"]), float(row["time_s_hi"])


@pytest.mark.in_memory
def test_a_planted_plateau_is_found_in_a_real_run(workspace):
    run = workspace.run({"api": "posix", "ranks": [1, 2, 4], "shape": ["32x4096", "128x4096"],
                         "env": throttle(workspace, RANK=3.5, TARGET=4)}, rounds=3, warmup=0)
    [row] = rows_of("plan", run.folder, "--size", "128MiB", "--ranks", 32, "--nodes", 1)
    assert float(row["time_s"]) == approx(128 / 4, rel=0.3)
    assert bounds(row)[0] < 128 / 4 < bounds(row)[1] < 8 * bounds(row)[0]


# Four ranks fill a node.
PLACEMENTS = [(1, 1), (2, 1), (4, 1), (8, 2), (16, 4)]
RECORD = {"allocation": {"max_ranks": 16, "max_nodes": 4},
          "file_systems": {"tmp": {"type": "ext4", "shared": False, "free_bytes": 100 * GIB},
                           "lustre": {"type": "lustre", "shared": True, "free_bytes": 999 * GIB}}}


def limited(rank=math.inf, node=math.inf, target=math.inf):
    return lambda ranks, nodes: min(rank * ranks, node * nodes, target)


def measured(rate, placements=PLACEMENTS, launches=steady, fixed_s=0, **columns):
    return [case(launches(fixed_s + mib * ranks / rate(ranks, nodes)), ranks=ranks,
                 nodes_used=nodes, shape=f"{mib}x262144", bytes=mib * ranks * MIB,
                 **{"target": "lustre", **columns})
            for ranks, nodes in placements for mib in (16, 32, 64)]


def planned(folder, cases, *question):
    found = json.loads(bench("plan", write_run(folder / "run", cases, **RECORD), "--size", "64GiB",
                             *question, "--json").stdout)
    [advice] = found["advice"]
    return advice, found["rows"][advice["row"]]


@pytest.mark.parametrize("rate, columns, nodes, limit, narrow", [
    (limited(50, target=120), {}, 16, "target", True),
    (limited(50, 70), {"target": "tmp"}, 16, "node", True),
    (limited(50, 70), {}, 4, "node", True),
    (limited(50, 70), {}, 16, "node", False),
    (limited(50), {}, 16, "rank", False)])
def test_bounds_are_narrow_only_on_a_plateau(tmp_path, rate, columns, nodes, limit, narrow):
    advice, row = planned(tmp_path, measured(rate, **columns), "--ranks", 64, "--nodes", nodes)
    (low, high), truth = bounds(row), 65536 / rate(64, nodes)
    assert (row["limit"], row["time_s"]) == (limit, approx(truth, rel=0.02))
    assert row["rank_mib_s"] == approx(50) and low < truth < high and (high < 2 * low) == narrow
    assert advice["further_run"]["nodes"] == (None if narrow else nodes)


def test_one_node_cannot_tell_its_limit_from_the_targets(tmp_path):
    advice, row = planned(tmp_path, measured(limited(50, 70), PLACEMENTS[:3]), "--ranks", 16)
    assert row["limit"] == "node or target" and bounds(row)[0] < 65536 / 280
    assert "--set ranks=16 --set nodes=4" in advice["text"]


def test_a_lone_aggregator_is_no_plateau_of_the_storage(tmp_path):
    _, row = planned(tmp_path, measured(limited(target=50), data_ranks_used=1), "--ranks", 64)
    assert row["limit"] == "" and bounds(row)[1] > 4 * bounds(row)[0]


def test_without_ranks_each_measured_placement_has_its_limit(tmp_path):
    folder = write_run(tmp_path / "run", measured(limited(50, target=200)), **RECORD)
    assert [row["limit"] for row in rows_of("plan", folder, "--size", "1GiB")] == [
        "", "rank", "rank", "target", "target"]


@pytest.mark.parametrize("noise", ["quiet", "noisy"])
@pytest.mark.parametrize("knee", ["sharp", "soft"])
def test_the_bounds_hold_nine_times_in_ten(tmp_path, noise, knee):
    draw, cases, truths = random.Random(7), [], []

    def quiet(seconds):
        return [[seconds * draw.lognormvariate(0, 0.02)] for _ in range(5)]

    launches = quiet if noise == "quiet" else lambda seconds: noisy(draw, seconds, 5)
    # The mean of `noisy`, with its skew and its stalls.
    mean = 1 if noise == "quiet" else math.exp((0.2**2 + 0.18**2) / 2) * 1.1
    for label in range(100):
        rank, node, target = (50 * 2**draw.uniform(0, span) for span in (0, 3, 6))
        rate = limited(rank, node, target) if knee == "sharp" else lambda ranks, nodes: sum(
            limit**-3 for limit in (rank * ranks, node * nodes, target))**(-1 / 3)
        fixed_s = draw.uniform(0, 0.05)
        cases += measured(rate, launches=launches, fixed_s=fixed_s, label=label)
        truths.append(mean * (fixed_s + 65536 / rate(64, 16)))
    rows = rows_of("plan", write_run(tmp_path / "run", cases, **RECORD), "--size", "64GiB",
                   "--ranks", 64)
    held = [(low <= truth <= high, high < 2 * low)
            for truth, (low, high) in zip(truths, map(bounds, rows))]
    narrow = [holds for holds, is_narrow in held if is_narrow]
    print(f"{noise}, {knee}: {sum(holds for holds, _ in held)} of {len(held)} hold, "
          f"and {sum(narrow)} of the {len(narrow)} narrow ones")
    assert sum(holds for holds, _ in held) >= 90 and sum(narrow) >= 0.9 * len(narrow)
    assert len(narrow) >= 10 or noise == "noisy"


@pytest.mark.parametrize("local, question, way", [
    (1000, [], ("tmp", "lustre")),
    (1000, ["--every", "1h", "--copies", 9], ("tmp", "lustre")),
    (1000, ["--every", "15m"], ("lustre", None)),
    # The write and the copy take 1327 s, and may take longer.
    (1000, ["--every", "1330s"], ("lustre", None)),
    (1000, ["--capacity", "tmp=1GiB"], ("lustre", None)),
    (27, [], ("lustre", None)),
    (27, ["--capacity", "lustre=1GiB"], ("tmp", None))])
def test_the_advice_is_to_stage_or_to_write_straight(tmp_path, local, question, way):
    advice, row = planned(tmp_path, [
        *measured(limited(node=local), target="tmp"), *measured(limited(target=100)),
        *measured(limited(target=50), kernel="copy", from_target="tmp", api="", sync="")],
        "--ranks", 16, *question)
    assert (advice["verdict"], advice["target"], advice["copy_to"]) == ("use", *way)
    assert "tmp" in advice["text"] and "lustre" in advice["text"]
    assert advice["further_run"]["ranks"] is None
    if way[1]:
        assert row["drain_s"] == approx(65536 / 50) and row["node_space_bytes"] == 32 * GIB
        assert "per-node" in row["flags"] and "drain guessed" not in row["flags"]


def copies(rate, **columns):
    return measured(rate, kernel="copy", from_target="tmp", api="", sync="", **columns)


def test_outputs_go_where_they_fit_compressed_and_are_not_left_on_the_nodes(tmp_path):
    packed = [{**each, "file_bytes": each["bytes"] // 4}
              for each in measured(limited(target=50), filter="zlib:1")]
    advice, _ = planned(tmp_path, [
        *measured(limited(node=1000), target="tmp", filter="none"), *packed,
        *measured(limited(target=100), filter="none"), *copies(limited(target=100))],
        "--ranks", 16, "--capacity", "lustre=64GiB")
    assert (advice["target"], advice["copy_to"]) == ("lustre", None)
    assert "would not fit" in advice["text"] and "as fast" not in advice["text"]


@pytest.mark.parametrize("failed, question", [([], ["--every", "660s"]), (["timeout"], [])])
def test_staging_stays_if_it_lags_less_or_one_copy_has_failed(tmp_path, failed, question):
    advice, _ = planned(tmp_path, [
        *measured(limited(node=1000), target="tmp"), *measured(limited(target=10)),
        *copies(limited(target=100)),
        *({**copies(limited(target=100))[0], "shape": "7", "status": each} for each in failed)],
        "--ranks", 16, *question)
    assert (advice["target"], advice["copy_to"]) == ("tmp", "lustre")
    told = bench("plan", tmp_path / "run", "--size", "64GiB").stdout
    assert ("has failed" in told) == bool(failed)


def test_a_plan_for_one_node_learns_its_limit_from_several(tmp_path):
    assert planned(tmp_path, measured(limited(30, 40)), "--ranks", 4)[1]["limit"] == "node"


def test_a_guessed_copy_needs_the_room_of_the_compressed_files(tmp_path):
    plain = measured(limited(node=1000), target="tmp") + measured(limited(target=9))
    cases = [{**each, "filter": "zlib:1", "file_bytes": each["bytes"] // 4} for each in plain]
    advice, _ = planned(tmp_path, cases, "--ranks", 16, "--capacity", "lustre=20GiB")
    assert (advice["target"], advice["copy_to"]) == ("tmp", None)


def test_kept_copies_share_the_pool_of_the_cases_layout(tmp_path):
    folder = write_run(tmp_path / "run", [case(
        steady(1), target="lustre", files_used="shared", room_bytes=10 * GIB,
        room_limit="the pool flash", layout_room_bytes=10 * GIB, layout_room_limit="the pool flash"
    )], file_systems={"lustre": {"type": "lustre", "usable_bytes": 999 * GIB}})
    row, = rows_of("plan", folder, "--size", "8GiB")
    assert (row["fits"], int(row["capacity_bytes"])) == ("no", 10 * GIB)
    assert "wider" not in bench("plan", folder, "--size", "8GiB").stdout


def test_lustres_room_is_the_least_of_its_limits(tmp_path):
    record = {"file_systems": {"lustre": {"type": "lustre", "limited_by": "the pool flash",
                                          "free_bytes": 999 * GIB, "usable_bytes": 100 * GIB}}}
    folder = write_run(tmp_path / "run", [
        case(steady(seconds), target="lustre", stripe_count=count, files_used="shared",
             room_bytes=room * GIB, room_limit=limit, layout_room_bytes=100 * GIB,
             layout_room_limit="the pool flash")
        for seconds, count, room, limit in ((1, 1, 10, "striping over 1 OST"),
                                            (2, 8, 100, "the pool flash"))], **record)
    assert [(row["stripe_count"], row["fits"], row["limited_by"]) for gib in (9, 11)
            for row in rows_of("plan", folder, "--size", f"{gib}GiB")] == [
        ("1", "yes", "striping over 1 OST"), ("8", "yes", "the pool flash")]
    assert "the pool flash" in bench("plan", folder, "--size", "51GiB", "--where",
                                     "stripe_count=8").stdout
    assert "wider striping" in " ".join(bench("plan", folder, "--size", "11GiB", "--where",
                                              "stripe_count=1").stdout.split())
