"""The corpus holds the laws that it states, and its judge tells right from wrong."""

from types import SimpleNamespace

import numpy as np
import pytest
import sympy as sp
from scipy.fftpack import diff

import pidsl
from benchmarks.corpus import __main__ as runner
from benchmarks.corpus.cases import suite
from benchmarks.corpus.judge import Outcome, outcome
from benchmarks.corpus.systems import formula, widened

CASES = {case.name: case for name in ("fields", "series") for case in suite(name)}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def answer(target, right, found=True, **unknowns):
    law = {"equations": [sp.Eq(formula(target), formula(right))], "unknowns": unknowns}
    if found:
        return SimpleNamespace(found=True, **law)
    return SimpleNamespace(found=False, shortlist=[SimpleNamespace(**law)])


def judged(name, *results):
    return outcome(CASES[name].system, results, CASES[name].make()[1])[0]


def test_a_law_is_judged_by_its_values():
    assert judged("isotope/clean", answer("n_t", "-k*n", k=0.45 * 1.09)) == Outcome.RIGHT
    assert judged("isotope/clean", answer("n_t", "-k*n", k=0.45 * 1.11)) == Outcome.WRONG
    assert judged("isotope/clean", answer("n_t", "sqrt(-n)")) == Outcome.WRONG
    assert judged("isotope/clean", answer("n_t", "-0.45*n", found=False)) == Outcome.LEADS
    assert judged("isotope/clean", answer("n_t", "-n", found=False)) == Outcome.WITHHELD
    assert judged("isotope/clean", SimpleNamespace(found=False)) == Outcome.WITHHELD


def test_one_wrong_law_makes_a_system_wrong():
    first, second = answer("a_t", "-0.8*a"), answer("b_t", "0.8*a - 0.3*b")
    assert judged("decay_chain/clipped", first, second) == Outcome.RIGHT
    unfound, wrong = SimpleNamespace(found=False), answer("b_t", "0.8*a")
    assert judged("decay_chain/clipped", unfound, second) == Outcome.WITHHELD
    assert judged("decay_chain/clipped", unfound, wrong) == Outcome.WRONG


def test_a_law_that_holds_only_at_the_data_s_wavelength_is_wrong():
    square = (2 * np.pi / 5) ** 2
    assert judged("damped_string/narrow", answer("w_tt", "1.4*w_xx - 0.3*w_t")) == Outcome.RIGHT
    mimic = answer("w_tt", f"-1.4*{square}*w - 0.3*w_t")
    assert judged("damped_string/narrow", mimic) == Outcome.WRONG


def test_a_widened_range_stays_positive():
    assert widened(np.array([-1.0, 3.0])) == (-2, 4)
    assert widened(np.array([0.5, 4.5])) == (0.25, 5.5)


def test_the_fields_obey_their_law():
    [data], _ = CASES["spinodal/clean"].make()
    c, lap = data.c.values, lambda f: np.array([diff(row, 2, period=28) for row in f])
    rate, right = np.gradient(c, data.t, axis=0), lap(0.3 * (c**3 - c) - 0.09 * lap(c))
    assert (rate - right)[10:-1].std() < 0.01 * rate[10:-1].std()


def test_every_model_is_valid_and_no_system_is_on_both_sides():
    cases = [*CASES.values(), *suite("rates", 0)]
    assert all(pidsl.parse(text).record.tasks for text in {case.system.model for case in cases})
    held, seen = (
        {c.system.model + c.system.name for c in cases if c.held_out == h} for h in (1, 0)
    )
    assert len(seen) == 2 * len(held) and not held & seen


def test_the_command_tallies_answers_and_crashes(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["corpus", "--only", "heat/clean", "--only", "isotope/clean"])
    runner.main()
    assert capsys.readouterr().out.count("| 1 | 1 | 0 | 0 | 0 | 0 |") == 2
    monkeypatch.setattr("pidsl.parse", lambda text: 1 / 0)
    runner.main()
    said = capsys.readouterr().out
    assert said.count("| 1 | 0 | 0 | 0 | 0 | 1 |") == 2 and "ZeroDivisionError" in said
