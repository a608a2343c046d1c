"""What a careful colleague would add to a discovered law."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from pidsl.discover.dictionary import Subset
from pidsl.discover.fit import STAGES, Fit
from pidsl.discover.identities import Identity
from pidsl.discover.selection import PRECISION, TERM_PRICE, Selection
from pidsl.model.expression import Node, product
from pidsl.model.quantity import Role
from pidsl.model.tasks import Given
from pidsl.model.wording import listed, percent
from pidsl.results.discovery import Law
from pidsl.results.estimate import Estimate
from pidsl.symbolic.echelon import Echelon
from pidsl.symbolic.library.carriers import carrier_node
from pidsl.symbolic.library.terms import Generator, Term

NAMED = 4  # terms in one note
RIVALS = 6
QUIET = 1e-3  # a relative noise that hides nothing of interest
FEW_WINDOWS = 40
NEARLY_ROUND = 2e-3


def _listed(forms: Iterable[Node]) -> str:
    names = list(dict.fromkeys(map(str, forms)))
    return listed(names[:NAMED] + [f"{len(names) - NAMED} more"] * (len(names) > NAMED))


def law_notes(law: Law, fit: Fit, identities: Sequence[Identity]) -> Iterator[str]:
    yield from _odd_numbers(law, fit)
    yield from _misfit(fit)
    yield from _namesakes(law)
    if not fit.complete:
        yield f"The library is large, and only its {len(fit.terms)} lightest terms were used."
    if fit.selection:
        generator, exact = fit.generator, [r for i in identities if i.exact for r in i.residuals]
        informed = Generator(generator.model, generator.task, exact) if exact else generator
        yield from _rivals(fit, fit.selection, informed)
        yield from _unseen(fit, fit.selection)
    elif idle := sum(term.number.margin > abs(term.number.value) for term in law.terms):
        yield f"{idle} of these terms cannot be told from zero; a higher threshold drops them."


def _misfit(fit: Fit) -> Iterator[str]:
    powers = [
        {f.node for f in t.fields}
        for t in set(fit.chosen)
        if not any(f.space + f.time for f in t.fields)
    ]
    series = any(len(field) == 1 and powers.count(field) >= 3 for field in powers)
    if not fit.near_noise or (series and fit.unexplained**2 > max(1e-10, fit.levels[1])):
        causes = ["The data has systematic errors"]
        causes += ["is too short to single out more terms"] * (
            fit.dictionary.independent < FEW_WINDOWS
        )
        rest = "the law has a part that needs `functions`, `terms`, or a higher `degree` or `order`"
        if series:
            rest = (
                "these powers are the series of a function, which `functions` or `terms` can offer"
            )
        yield (
            f"The law leaves {percent(fit.unexplained)} of the target beyond the noise. "
            f"{' or '.join(causes)}, or {rest}."
        )


def _namesakes(law: Law) -> Iterator[str]:
    declared = [q for q in law.model.having(Role.UNKNOWN) if q.name in law.unknowns]
    for dimension, count in Counter(q.dimension for q in declared).items():
        if count > 1:
            names = listed([q.name for q in declared if q.dimension == dimension])
            yield f"{names} have one unit, so the data cannot say which name goes with which term."


def given_notes(false: Mapping[Given, float]) -> Iterator[str]:
    for given, error in false.items():
        yield f"The data contradicts `given {given}` by {percent(error)}, so it was not used."


def identity_notes(generator: Generator, identities: Sequence[Identity]) -> Iterator[str]:
    """`generator` knows none of the identities."""
    terms = list(islice(generator.terms(), STAGES[0])) if identities else []
    for identity in identities:
        reduced, span = Generator(generator.model, generator.task, identity.residuals), Echelon()
        tied = _listed(t.form for t in terms if not span.add(reduced.vector(t.components), t))
        how = "holds in the data"
        effect = "cannot be told"
        if not identity.exact:
            how, effect = f"nearly holds (to {percent(identity.error)})", "can barely be told"
        consequence = f", so {tied} {effect} from zero or from sums of other terms" * bool(tied)
        yield f"{identity} {how}{consequence}."


def _rivals(fit: Fit, selection: Selection, informed: Generator) -> Iterator[str]:
    """Name the terms that one or two others could replace, as under a single travelling wave."""
    subset, loss = fit.best.subset, selection.evidence.loss
    for place, term in enumerate(fit.chosen):
        rest = subset[:place] + subset[place + 1 :]
        for residual, added in _replacements(fit, selection, rest, subset[place]):
            if (
                residual > (30 * PRECISION) ** 2
                and loss(residual) - loss(fit.best.least) > TERM_PRICE
            ):
                continue
            others = [fit.terms[i] for i in fit.dictionary.term[[*rest, *added]]]
            if not _obvious(term, others[len(rest) :]) and not informed.span(others)(term):
                yield (
                    f"{term.form} is nearly collinear with "
                    f"{_listed(t.form for t in others[len(rest) :])} in this data, which could "
                    "take its place. More varied data would tell them apart."
                )
            break


def _replacements(
    fit: Fit, selection: Selection, rest: Subset, column: int
) -> Iterator[tuple[float, Subset]]:
    """The best single column of another term to add to `rest`, then the best pair."""
    same = fit.dictionary.term == fit.dictionary.term[column]
    after = np.where(same, np.inf, selection.pool.extensions([rest])[1][0])
    firsts = [int(c) for c in np.argsort(after, kind="stable")[:RIVALS] if after[c] < np.inf]
    if firsts:
        yield after[firsts[0]], (firsts[0],)
        pairs = np.where(same, np.inf, selection.pool.extensions([(*rest, c) for c in firsts])[1])
        first, second = np.unravel_index(pairs.argmin(), pairs.shape)
        yield pairs[first, second], (firsts[first], int(second))


def _obvious(term: Term, rivals: Sequence[Term]) -> bool:
    """A function is near its series, and a derivative near itself times a slowly varying field."""
    derived = lambda t: [factor for factor in t.fields if factor.space or factor.time]
    atoms = (a for t in (term, *rivals) for p in t.components for m in p.terms for a, _ in m)
    if len(rivals) > 1 and any(atom.function for atom in atoms):
        return True
    alike = all(derived(rival) == derived(term) for rival in rivals)
    return alike and (len(rivals) > 1 or bool(derived(term)))


def _unseen(fit: Fit, selection: Selection) -> Iterator[str]:
    """The absent terms that could have a coefficient of order one and still hide in the noise."""
    dictionary, best, model = fit.dictionary, fit.best, fit.generator.model
    if best.noise < QUIET**2:
        return
    gain = lambda share: (
        selection.evidence.loss(best.least + share**2) - selection.evidence.loss(best.least)
    )
    limit = next((s for s in np.geomspace(1e-4, 1, 41) if gain(s) > 3 * TERM_PRICE), 1.0)
    small = (
        dictionary.usable
        & (dictionary.pick == 0)
        & (dictionary.norm < 3 * limit * dictionary.scale)
    )
    in_law, hidden = fit.generator.span(fit.chosen), []
    for column in np.flatnonzero(small)[: 4 * NAMED]:
        term, block = (
            fit.terms[dictionary.term[column]],
            dictionary.block_of(column),
        )
        powers = block.carriers.powers(0)
        free = block.fresh or term.unknowns(model, powers)
        heavier = term.weight > max(chosen.weight for chosen in fit.chosen)
        if not free and not heavier and not in_law(term):
            hidden.append(product([carrier_node(model, powers), term.form]))
    examples = f": {_listed(hidden)} would be too small to see" if hidden else ""
    share = percent(limit, 1)
    yield f"At this noise, no term below about {share} of the target can be found{examples}."


def _odd_numbers(law: Law, fit: Fit) -> Iterator[str]:
    """Constants that never varied can make up any coefficient, so an odd number is a warning."""
    for term in law.terms:
        carrier, value = dict(term.carrier), term.number.value
        if not carrier or carrier.keys() & {*law.unknowns, *fit.study.parameters.varied}:
            continue
        dimension = law.model.dimension_of(carrier)
        loose = Estimate(value, max(1.5 * term.number.margin, NEARLY_ROUND * abs(value)))
        if loose.round is None and loose.margin < 0.15 * abs(value) and not dimension.dimensionless:
            node = carrier_node(law.model, carrier)
            yield (
                f"The number {value:.3g} before {product([node, term.form])} is not round, and "
                f"{node} never varied: it may stand for an undeclared constant in [{dimension}]."
            )


def cleaning_notes(tally: Counter[str]) -> Iterator[str]:
    sentences = {
        "frames": "{} empty frame(s) were dropped.",
        "spikes": "{} value(s) stood far from their neighbours, and were interpolated.",
        "gaps": "{} missing value(s) in short gaps were interpolated.",
        "streamed": "Spikes and short gaps were interpolated as the data streamed, uncounted.",
    }
    return (sentence.format(tally[key]) for key, sentence in sentences.items() if tally[key])


def gap_notes(fit: Fit) -> Iterator[str]:
    dropped = sum(rows.dropped for rows in fit.dictionary.rows)
    if dropped:
        total = dropped + sum(len(rows.progress) for rows in fit.dictionary.rows)
        yield f"{dropped} of {total} windows touch a gap, and were dropped."
