"""`collapse` on tables with known laws, and on tables with none."""

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import pidsl
from examples.rough_pipe import make_data as rough_pipe

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

UNITS = {"F": "N", "P": "N", "Q": "N", "a": "m", "b": "m", "t": "s", "v": "m/s"}
QUANTITIES = "".join(f"param {name} [{unit}]\n" for name, unit in UNITS.items())
P, Q, a, b, t, v = sp.symbols("P Q a b t v")
X = v * t / a


def inputs(rows=200, seed=0):
    values = np.exp(np.random.default_rng(seed).uniform(-0.8, 0.8, (rows, 6)))
    return pd.DataFrame(values, columns=list("PQabtv"))


def measured(table, law, noise=0.01, seed=1):
    """The table with F = P * law, under proportional noise."""
    exact = sp.lambdify((P, Q, a, b, t, v), P * law)(*(table[n].to_numpy() for n in "PQabtv"))
    scatter = np.exp(noise * np.random.default_rng(seed).standard_normal(len(table)))
    return table.assign(F=exact * scatter)


def collapse(table, question="F", quantities=QUANTITIES):
    [result] = pidsl.parse(f"{quantities}collapse {question}").run(data=table)
    return result


def spans(result, *truths):
    groups = [*result.groups.values(), *truths]
    symbols = sorted(set().union(*(g.free_symbols for g in groups)), key=str)
    powers = sp.Matrix([[sp.simplify(s * g.diff(s) / g) for s in symbols] for g in groups])
    return result.found and len(result.groups) == powers.rank() == len(truths)


def said(result):
    return " ".join(result.notes)


def test_one_group_its_formula_and_the_idle_inputs():
    result = collapse(measured(inputs(), sp.tanh(X)))
    assert result.output == sp.Symbol("F") / P
    assert result.law.rhs.subs(result.groups) == sp.tanh(X)
    assert "Q and b do not matter" in said(result)


def test_a_weak_second_group_is_kept():
    law = sp.tanh(X) * (1 + sp.tanh(sp.log(Q / P)) / 10)
    assert spans(collapse(measured(inputs(), law)), X, Q / P)


def test_a_weak_power_of_the_only_other_group_is_kept():
    table = measured(inputs(), sp.tanh(X) * (Q / P) ** 0.02)
    assert spans(collapse(table, "F from P, Q, a, t, v"), X, Q / P)


def test_a_rough_pipe_keeps_both_groups_in_any_order_and_units():
    table = rough_pipe.make(size=150).set_axis(["D", "eps", "U", "rho", "mu", "G"], axis=1)
    lines = ["D, eps [m]", "U [m/s]", "rho [kg/m^3]", "mu [Pa*s]", "G [Pa/m]"]
    declared = lambda lines: "".join(f"param {line}\n" for line in lines)
    result = collapse(table, "G", declared(lines))
    D, eps, U, rho, mu = sp.symbols("D eps U rho mu")
    assert spans(result, rho * U * D / mu, eps / D)
    inches = table.assign(D=table.D / 0.0254, eps=table.eps / 0.0254).iloc[::-1, ::-1]
    inches.attrs = {}  # or they would say that it is still in metres
    other = collapse(inches, "G", declared([*lines[:0:-1], "eps, D [inch]"]))
    assert (other.groups, other.output, other.law) == (result.groups, result.output, result.law)
    assert other.r2 == pytest.approx(result.r2, abs=1e-9)


def test_an_odd_power_is_a_short_decimal_and_brings_no_idle_group():
    result = collapse(measured(inputs(400), 1.7 * X**0.43, noise=0.005))
    assert spans(result, X)
    assert [float(n) for n in result.law.rhs.as_coeff_exponent(*result.groups)] == pytest.approx(
        [1.7, 0.43], abs=0.002
    )


def test_a_stated_output_keeps_its_number_and_power():
    table = measured(inputs(), sp.sqrt(1 + X), noise=0)
    result = collapse(table, "2*F^2/P^2")
    assert sp.expand(result.law.rhs.subs(result.groups)) == 2 + 2 * X
    assert result.predict(table) == pytest.approx(table.F.to_numpy())


def test_outliers_are_counted_and_leave_the_law_alone():
    table = measured(inputs(300), 1 + X)
    table.loc[::12, "F"] *= np.resize([4, 0.3], 25)
    result = collapse(table)
    assert result.law.rhs.subs(result.groups) == 1 + X
    assert "25 row(s) lie far" in said(result)


def test_a_law_that_is_flat_for_the_commoner_sign():
    table = inputs(300).assign(v=np.random.default_rng(2).uniform(-2.5, 1.5, 300))
    assert spans(collapse(measured(table, 1 + (X + abs(X)) / 2)), X)


def test_an_output_that_is_zero_below_a_threshold():
    result = collapse(measured(inputs(), X - 1 + abs(X - 1)))
    assert spans(result, X) and result.r2 > 0.98


def test_a_sensor_floor_under_an_output_that_spans_decades():
    table = measured(inputs(300).assign(P=lambda rows: rows.P**8), 1 + X**2)
    table["F"] += table.F.quantile(0.1) * np.random.default_rng(3).standard_normal(300)
    assert (table.F < 0).any() and spans(collapse(table), X)


def test_repeats_of_unrelated_rows_are_no_evidence():
    table = inputs(20).assign(F=inputs(20, seed=5).P ** 3)
    result = collapse(pd.concat([table] * 5))
    assert not result.found and "repeat 20 settings" in said(result)


def test_r2_counts_the_scatter_among_repeats():
    table = measured(pd.concat([inputs(40)] * 8), X, noise=0.3)
    truth = 1 - 0.3**2 / np.log(table.F).var()
    assert collapse(table).r2 == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("question", ["F", "F/P"])
@pytest.mark.parametrize("seed", range(4))
def test_a_few_unrelated_rows_give_neither_law_nor_missing_quantity(question, seed):
    result = collapse(inputs(15, seed).assign(F=inputs(15, seed + 10).P ** 3), question)
    assert not result.found and result.r2 < 0.5 and "missing" not in said(result)


def test_a_missing_quantity_is_named_by_its_unit():
    table = measured(inputs().assign(v=1.3), sp.tanh(X))
    result = collapse(table, "F from P, a, b, t")
    assert not result.found and "a constant in [m/s]" in said(result)


def test_a_quantity_that_varied_unrecorded_gives_no_law():
    table = measured(inputs().assign(P=lambda rows: rows.P**12), X / 2, noise=1.3)
    assert not collapse(table).found


def test_a_known_group_that_never_varied_stays_out_of_the_formula():
    table = measured(inputs().assign(b=lambda rows: 0.7 * rows.a), 0.37 * X ** sp.Rational(4, 5))
    result = collapse(table, "F/P with known = (b/a)")
    assert "never varied" in said(result) and len(result.groups) == 2
    assert [result.groups[symbol].has(v) for symbol in result.law.rhs.free_symbols] == [True]


def test_inputs_that_varied_together_are_not_called_idle():
    table = inputs().assign(Q=lambda rows: rows.P * (rows.v * rows.t / rows.a) ** 0.37)
    notes = said(collapse(measured(table, sp.tanh(X))))
    assert "never varied independently" in notes and "b does not matter" in notes


def test_two_levels_of_a_group_fix_no_formula():
    table = inputs(60).assign(Q=lambda rows: rows.P * np.resize([1.0, 2.0], 60))
    result = collapse(measured(table, 2.1 + Q / P), "F/P from P, Q")
    assert result.found and result.law is None


@pytest.mark.parametrize("change", [{"F": 2.0}, {"F": 0.0}, dict.fromkeys("PQabtv", 2.0)])
def test_constant_columns_give_no_group(change):
    assert not collapse(measured(inputs(40), sp.tanh(X)).assign(**change)).groups


def test_a_target_too_large_to_square_is_refused():
    with pytest.raises(pidsl.PidslError, match="outside 1e-100"):
        collapse(measured(inputs(40), 1e200 * X))


def test_predictions_beyond_the_data_come_with_a_warning():
    result = collapse(measured(inputs(), sp.tanh(X)))
    new = pd.DataFrame({"P": 2.0, "a": 1.0, "t": 1.0, "v": [1.0, 50.0]})
    with pytest.warns(UserWarning, match="1 of 2 rows"):
        assert result.predict(new) == pytest.approx(2 * np.tanh([1, 50]), rel=0.01)
    assert list(result.in_range(new)) == [True, False]


@pytest.mark.parametrize(
    "law",
    [
        1 / (sp.exp(X - Q / P) + 1),
        sp.sqrt(1 + X**2) - X,
        sp.sin(X) - Q / P * sp.cos(X),
        1 / sp.tanh(X) - 1 / X,
    ],
    ids=str,
)
def test_clean_tables_give_exact_laws(law):
    result = collapse(measured(inputs(400), law, noise=0), "F/P from P, Q, a, t, v")
    fresh = measured(inputs(20, seed=3), result.law.rhs.subs(result.groups), noise=0)
    assert not result.law.atoms(sp.Float)
    assert fresh.F.to_numpy() == pytest.approx(measured(fresh, law, noise=0).F.to_numpy())


def test_whole_curves_on_differing_grids():
    rng, runs = np.random.default_rng(0), []
    for m, k, c, A in rng.uniform(0.5, 2, (40, 4)):
        tau = np.linspace(0, 8 + rng.random(), rng.integers(50, 70))
        x = A * np.exp(-0.2 * c / np.sqrt(m * k) * tau) * np.cos(tau)
        runs.append(pd.DataFrame({"tau": tau, "x": x, "m": m, "k": k, "c": c, "A": A}))
    text = "time tau [1]\nfield x [m]\nparam A [m]\nparam m [kg]\nparam k [N/m]\nparam c [kg/s]\n"
    result = collapse(runs, "x", text)
    m, k, c = sp.symbols("m k c")
    assert spans(result, c**2 / (m * k)) and "all runs have data" in said(result)


def test_the_intervals_cover_the_true_exponents():
    covered = []
    for seed in range(6):
        result = collapse(measured(inputs(100, seed), sp.tanh(X), 0.03, seed + 20), "F/P")
        [group] = result.input_groups
        for name, estimate in result.exponents[group.name].items():
            assert estimate.margin < 0.2
            true = dict(group.powers).get(name, 0)
            covered += [abs(estimate.value - true) <= estimate.margin] if estimate.margin else []
    assert np.mean(covered) > 0.8
