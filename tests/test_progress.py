"""Long work says how far it is."""

import time
from pathlib import Path

import pytest

import pidsl
from examples.burgers.make_data import make as burgers
from pidsl.model import progress
from pidsl.model.progress import Stage, stage, tracked, watched

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_stages_nest_and_end():
    with watched() as stages:
        seen = [
            [(s.label, s.done, s.total) for s in stages]
            for _ in tracked("ab", "runs")
            for _ in tracked(iter("c"), "terms")
        ]
        for _ in tracked("ab", "left early"):
            break
        with pytest.raises(ZeroDivisionError), stage("failing"):
            _ = 1 / 0
        assert not stages
    assert seen == [[("runs", done, 2), ("terms", 0, None)] for done in (0, 1)]


def test_the_line_shows_the_count_and_is_wiped(monkeypatch, capsys):
    monkeypatch.setattr("pidsl.api.progress.QUIET_SECONDS", 0.01)
    shown = ""
    with pidsl.show_progress(), stage("runs", 20) as runs, stage("reading"):
        runs.done = 3
        for _ in range(1000):
            if "runs 3/20, reading" in (shown := shown + capsys.readouterr().err):
                break
            time.sleep(0.01)
    assert "runs 3/20, reading" in shown
    assert capsys.readouterr().err.endswith(" " * len("runs 3/20, reading") + "\r")


def test_short_work_shows_nothing(monkeypatch, capsys):
    monkeypatch.setattr("pidsl.api.progress.QUIET_SECONDS", 1000)
    with pidsl.show_progress():
        assert list(tracked(range(3), "runs")) == [0, 1, 2]
    assert not capsys.readouterr().err


@pytest.mark.parametrize(("chunks", "label"), [(None, "blocks"), ({"x": 100}, "dask tasks")])
def test_a_discovery_counts_its_work_to_the_end(chunks, label, monkeypatch):
    made = []
    monkeypatch.setattr(progress, "Stage", lambda *a: made.append(Stage(*a)) or made[-1])
    data = burgers(size=200)
    pidsl.load(EXAMPLES / "burgers/burgers.pi").run(data.chunk(chunks) if chunks else data)
    counted = [s for s in made if s.label == label]
    assert counted and all(s.done == s.total > 0 for s in counted)
    assert made[0].label == "reading the data"
