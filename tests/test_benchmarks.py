"""The benchmarks run, and tell right answers from wrong ones. Nothing here asserts on a time."""

import sys
from functools import partial

import numpy as np
import pytest

if sys.platform != "linux":
    pytest.skip("the benchmarks read memory from /proc", allow_module_level=True)

pytest.importorskip("pysindy")

# ruff: noqa: E402
from benchmarks import equations, formulas, groups, page, peers
from benchmarks.equations import truth
from benchmarks.measure import MB, command, measure
from benchmarks.scoring import Score, ask, compare, example, score_groups, score_law, summary
from examples.blasius.make_data import make as blasius
from examples.burgers.make_data import make as burgers


def test_a_score_counts_terms_and_the_worst_error():
    law = truth("-u*u_x + 0.5*u_xx")
    close, other = compare(truth("-u*u_x + 0.51*u_xx"), law), compare(truth("u + u_x - u*u_x"), law)
    assert other == Score(missing=1, extra=2, error=0)
    assert summary([close, other, None]) == "1/3, 2%; 1 wrong (−1 +2); 1 no law"


def test_groups_are_scored_by_their_span():
    result = ask(example("blasius/blasius", "collapse u/U"), blasius(size=150))
    assert score_groups([{"y": -2, "U": -1, "nu": 1, "x": 1}], result).right
    assert not score_groups([{"y": 1, "x": -1}], result).right


def test_both_tools_find_burgers_equation():
    data, law = burgers(size=200, noise=0.02), truth("-u*u_x + 0.02*u_xx")
    ours = measure(partial(ask, equations.LINE + "rotation"), [data], partial(score_law, law))
    theirs = peers.best_setting([peers.score_settings(law, peers.weak_sindy(data))])
    for [score] in (ours.answers, theirs):
        assert score.right and score.error < 0.02


def test_memory_is_the_growth_during_the_call():
    assert measure(np.ones, [10**7], len).memory == pytest.approx(80 * MB, rel=0.1)


def test_a_section_makes_its_table():
    bases = next(groups.symbolic(quick=True))
    assert bases.count("| 34/34 |") == 2  # 40 quantities in six dimensions


def test_a_command_gives_its_output_and_status():
    assert command("-c", "print('said'); exit(3)").answers == [(3, "said\n")]


def test_writing_replaces_only_the_tables(tmp_path):
    path = tmp_path / "page.md"
    path.write_text("before\n<!-- tables -->old<!-- /tables -->\nafter")
    page.write("tables", "new", path)
    text = path.read_text()
    assert text.startswith("before") and text.endswith("new\n<!-- /tables -->\nafter")
    assert "old" not in text


def test_the_cluster_s_flow_streams_from_its_store(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    from benchmarks import cluster

    cluster.write_store(tmp_path / "flow.zarr", 28, (7, 14, 15, 16))
    monkeypatch.setattr("pidsl.data.arrays.LAZY_BYTES", 0)
    monkeypatch.setattr("pidsl.data.arrays.CHUNK_BYTES", 2**18)
    score = cluster.score(ask(cluster.MODEL, tmp_path / "flow.zarr"))
    assert score.right and score.error < 0.01


def test_a_formula_is_judged_beyond_its_data():
    each = formulas.case("a line | y[m] = a+2*b | a[m] b[m]", correlation=False, noise=0.01)
    assert formulas.outcome(formulas.by_pidsl, each)[0] == "right"
    clipped = lambda rows: rows.a.clip(1, 5) + 2 * rows.b.clip(1, 5)
    assert formulas.outcome(lambda _: (clipped, []), each)[0] == "wrong"
