"""The words for what `discover` noticed. Each topic has a method, whose arguments are its facts."""

from collections.abc import Iterable, Mapping, Sequence

from pidsl.model.dimension import Dimension
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom
from pidsl.model.wording import counted, listed, percent
from pidsl.results.findings import Finding

NAMED = 4  # terms in one note
Names = Sequence[str]


def worded(finding: Finding) -> str:
    return str(getattr(_Words, finding.topic)(**finding.facts))


def _some(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    return listed(names[:NAMED] + [f"{len(names) - NAMED} more"] * (len(names) > NAMED))


def _value(model: Model, atom: Atom, value: float) -> str:
    """In the declared units, as in `dt(x) = 3 m/s`."""
    unit, order = model.owners[atom.name].unit, sum(atom.orders)
    if not order:
        return f"{atom.name} = {unit.from_si(value):.3g} {unit.text}".removesuffix(" 1")
    clock = model.quantities[model.axes[-1]].unit
    per = f"{unit.text}/{clock.text}{f'^{order}' * (order > 1)}"
    size = value / unit.factor * clock.factor**order
    return f"{'dt(' * order}{atom.name}{')' * order} = {size:.3g} {per}"


class _Words:
    # Why there is no law

    @staticmethod
    def zero(target: str) -> str:
        return f"{target} is zero throughout this data, so there is nothing to explain."

    @staticmethod
    def drowned(target: str) -> str:
        return f"{target} cannot be told from the noise in this data."

    @staticmethod
    def no_terms(target: str) -> str:
        return f"No term has the unit and the direction of {target}; `pidsl library` shows why."

    @staticmethod
    def unresolved(target: str) -> str:
        return (
            f"{target} changes too fast for its samples, so only its averages could be fitted. "
            "Sample it more densely, or treat the samples as a table, with `collapse` or `fit`."
        )

    @staticmethod
    def unexplained(target: str, r2: float, noisy: bool, several: bool) -> str:
        return (
            f"No sum of the library's terms explains {target}. The best accounts for "
            f"{max(r2, 0):.0%} of it: {'the data may be too noisy, ' * noisy}a field may be "
            "missing, or the law may need `functions` or `terms`"
            f"{', which alone can offer the rate of another field' * several}."
        )

    @staticmethod
    def approximation(further: Names) -> str:
        return (
            "The best law seems to be the start of a power series: the data cannot rule out "
            f"{_some(further) or 'further powers'}, which would change it beyond the data. "
            "`terms` can offer the function itself, and `degree` accepts a polynomial."
        )

    @staticmethod
    def loose() -> str:
        return "The best law's numbers are too loosely fixed to predict beyond the data."

    @staticmethod
    def rival(own: Names, others: Names) -> str:
        change = f"{_some(others)} in place of {_some(own)}" if own and others else ""
        change = change or (
            f"{_some(others)} as well" if others else f"no {_some(own)}" * bool(own)
        )
        how = change or "other products of the parameters"
        return f"A law that has {how} fits about as well as the best, and differs beyond the data."

    @staticmethod
    def measure(model: Model, state: Mapping[Atom, float], waves: bool) -> str:
        near = listed([_value(model, atom, value) for atom, value in state.items()][:NAMED])
        where = [f"near {near}"] * bool(state) + ["with shorter and longer waves"] * waves
        return f"To decide, measure {', and '.join(where) or 'more runs, or with less noise'}."

    @staticmethod
    def cancelling(count: int) -> str:
        return (
            f"The selection kept {count} terms, which mostly cancel one another. Raise its "
            "threshold, lower `degree` or `order`, or use the default method."
        )

    # What the model lacks

    @staticmethod
    def wider(
        before: float, after: float, changes: Mapping[str, list[Finding]], exact: bool
    ) -> str:
        needs = [f"{t} needs {' and '.join(map(worded, own))}" for t, own in changes.items()]
        return (
            f"A wider library fits better, leaving {percent(after)} of the target instead of "
            f"{percent(before)}. In it, {'; '.join(needs[:NAMED])}."
            + " It is not exact either, so a param or an entry in `terms` may be what is missing."
            * (not exact)
        )

    @staticmethod
    def undeclared(line: str, before: float, after: float) -> str:
        return (
            f"With `{line}` a law fits better, leaving {percent(after)} of the target instead of "
            f"{percent(before)}. If that describes the data, put the line in the model."
        )

    @staticmethod
    def unmeasured(field: str, unit: Dimension | None) -> str:
        why = "only the gradient of a scalar, in the law of a vector, can be eliminated"
        why = f"its gradient would need a known constant in [{unit}]" if unit else why
        return f"The unmeasured {field} could not enter the law: {why}."

    @staticmethod
    def constant(unit: Dimension) -> str:
        return f"a constant of its own, such as `unknown c [{unit}]`"

    @staticmethod
    def powers() -> str:
        return "a wider range of `powers`"

    @staticmethod
    def symmetry(symmetry: str) -> str:
        return f"`symmetry = {symmetry}`"

    @staticmethod
    def direction(unit: Dimension, axis: str, symmetry: str) -> str:
        line = "a field declared `" if unit.dimensionless else f"`unknown c [{unit}] "
        return f"a direction: {line}along {axis}`, or else `symmetry = {symmetry}`"

    # About a law

    @staticmethod
    def misfit(share: float) -> str:
        return (
            f"The law leaves {percent(share)} of the target beyond the noise. The data has "
            "systematic errors, or the law has a small part that needs `functions`, `terms`, or a "
            "higher `degree` or `order`."
        )

    @staticmethod
    def collinear(own: Names, others: Names) -> str:
        return (
            f"In this data {_some(own)} is nearly collinear with {_some(others)}, which could take "
            "its place in a longer law. More varied data would tell them apart."
        )

    @staticmethod
    def namesakes(names: list[str]) -> str:
        return f"{listed(names)} have one unit, so the data cannot say which is in which term."

    @staticmethod
    def abridged() -> str:
        return "The library is large, and only its lightest terms were used."

    @staticmethod
    def unseen(share: float, terms: Names) -> str:
        examples = f": {_some(terms)} would be too small to see" if terms else ""
        limit = f"no term below about {percent(share, 1)} of the target can be found"
        return f"At this noise, {limit}{examples}."

    @staticmethod
    def odd_number(value: float, term: str, carrier: str, unit: Dimension) -> str:
        return (
            f"The number {value:.3g} before {term} is not round, and {carrier} never varied: "
            f"it may stand for an undeclared constant in [{unit}]."
        )

    @staticmethod
    def idle(count: int) -> str:
        return f"{count} of these terms cannot be told from zero; a higher threshold drops them."

    @staticmethod
    def choices(count: int, best: Sequence[tuple[str, list[str], float]]) -> str:
        each = (f"{s} with {' and '.join(g) or 'no group'} leaves {r:.2g}" for s, g, r in best)
        return f"Of {count} choices of a time scale and groups, the best are: {'; '.join(each)}."

    # About the runs

    @staticmethod
    def steady(group: str, value: float) -> str:
        return (
            f"{group} never varied (it is {value:.4g}), so the law holds for that value only: "
            "any power of it could multiply a coefficient or a scale."
        )

    @staticmethod
    def disagreeing(misfits: Mapping[str, float]) -> str:
        runs = listed([f"{label} (by {misfit:.0%})" for label, misfit in sorted(misfits.items())])
        return f"The law of the other runs does not fit {runs}, which got little weight."

    @staticmethod
    def hidden_parameter(terms: list[str], share: float) -> str:
        return (
            f"Each run obeys a law in {listed(terms)}, but its coefficients differ from run to run "
            f"by about {percent(share)} more than the parameters explain: one is missing or wrong."
        )

    @staticmethod
    def tied(carriers: Sequence[tuple[str, str, str]]) -> str:
        pairs = [f"{one} from {other} before {term}" for one, other, term in carriers]
        return f"The runs span too narrow a range to tell {listed(pairs[:3])}."

    # About the data

    @staticmethod
    def identity(equation: str, error: float | None, tied: Names) -> str:
        how = "holds in the data" if error is None else f"nearly holds (to {percent(error)})"
        told = "cannot be told" if error is None else "can barely be told"
        effect = f", so {_some(tied)} {told} from zero or from sums of other terms" * bool(tied)
        return f"{equation} {how}{effect}."

    @staticmethod
    def clipping(field: str, level: float, count: int) -> str:
        return (
            f"{count} values of {field} are exactly {level:g}, its extreme, as clipping would make "
            f"them. If so, add `missing {level:g}` to the data line."
        )

    @staticmethod
    def delay(field: str, time: float, unit: str) -> str:
        return (
            f"A law with a delay fits far better: it holds {field} as it was about {time:.2g} "
            f"{unit} earlier. For a measured input, `fit` takes `lag({field}, tau)`."
        )

    @staticmethod
    def false_given(equation: str, error: float) -> str:
        return f"The data contradicts `given {equation}` by {percent(error)}, so it was not used."

    @staticmethod
    def short_axis(order: int, axis: str, samples: int) -> str:
        return f"{axis} has {samples} samples, so derivatives go only to order {order}."

    @staticmethod
    def frames(count: int) -> str:
        return f"{count} empty frame(s) were dropped."

    @staticmethod
    def spikes(count: int) -> str:
        return f"{count} value(s) stood far from their neighbours, and were interpolated."

    @staticmethod
    def spikes_dropped(count: int) -> str:
        return f"Left out {counted(count, 'value')} that stood far from their neighbours."

    @staticmethod
    def spiky_clouds(count: int) -> str:
        return "Some values stood far from those at the points around them, and were left out."

    @staticmethod
    def tiles(count: int) -> str:
        return f"Left out {counted(count, 'region')} where the points are too few for the detail."

    @staticmethod
    def gaps(count: int) -> str:
        return f"{count} missing value(s) in short gaps were interpolated."

    @staticmethod
    def streamed(count: int) -> str:
        return "Spikes and short gaps were interpolated as the data streamed, uncounted."

    @staticmethod
    def windows_dropped(count: int, total: int) -> str:
        return f"{count} of {total} windows touch a gap, and were dropped."
