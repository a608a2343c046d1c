"""What a careful colleague would add to a discovered law."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from pidsl.discover.fit import STAGES, Fit
from pidsl.discover.identities import Identity
from pidsl.discover.selection import TERM_PRICE
from pidsl.model.expression import product
from pidsl.model.quantity import Role
from pidsl.model.wording import listed, percent
from pidsl.results.discovery import Law
from pidsl.results.estimate import Estimate
from pidsl.symbolic.echelon import Echelon
from pidsl.symbolic.library.carriers import carrier_node
from pidsl.symbolic.library.terms import Generator, Term

NAMED = 4  # terms in one note
ALIKE = 1e-3  # relative residuals below this are all good fits
ROUGH = 0.05


def _forms(terms: Iterable[object]) -> str:
    names = list(dict.fromkeys(str(getattr(term, "form", term)) for term in terms))
    return listed(names[:NAMED] + [f"{len(names) - NAMED} more"] * (len(names) > NAMED))


def identity_notes(generator: Generator, identities: Sequence[Identity]) -> Iterator[str]:
    """`generator` knows none of the identities."""
    terms = list(islice(generator.terms(), STAGES[0])) if identities else []
    for identity in identities:
        reduced, span = Generator(generator.model, generator.task, identity.residuals), Echelon()
        tied = [t for t in terms if not span.add(reduced.vector(t.components), t)]
        how = (
            "holds in the data"
            if identity.exact
            else f"nearly holds in the data (to {identity.error:.1%})"
        )
        effect = "cannot be told" if identity.exact else "can barely be told"
        yield f"{identity} {how}" + (
            f", so {_forms(tied)} {effect} from zero or from the other terms." if tied else "."
        )


def rival_notes(fit: Fit) -> Iterator[str]:
    """Name the terms that one or two others could replace, as under a single travelling wave."""
    if fit.selection is None:
        return
    dictionary, pool, evidence = fit.dictionary, fit.selection.pool, fit.selection.evidence
    subset = fit.best.subset
    enough = lambda residual: (
        residual < ALIKE**2 * min(1, 1e4 * fit.best.least / ALIKE**2)
        or evidence.loss(residual) - evidence.loss(fit.best.least) < TERM_PRICE
    )
    for place, column in enumerate(subset):
        rival, term = subset[:place] + subset[place + 1 :], dictionary.term[column]
        for _ in range(2):
            after = np.where(dictionary.term == term, np.inf, pool.extensions([rival])[1][0])
            if not np.isfinite(after.min()):
                break
            rival = (*rival, int(after.argmin()))
            if enough(after.min()):
                others = [fit.terms[i] for i in dictionary.term[list(rival)]]
                series = len(rival) > len(subset) and any(
                    map(_has_function, [fit.terms[term], *others[-2:]])
                )
                if not series and not _spans(fit.generator, others, fit.terms[term]):
                    yield (
                        f"{fit.terms[term].form} is nearly collinear with {_forms(others[len(subset) - 1 :])} "
                        "in this data, which could take its place; more varied data would tell them apart."
                    )
                break


def _has_function(term: Term) -> bool:
    """Such a term is always near its own Taylor series, which needs no remark."""
    return any(atom.function for part in term.components for m in part.terms for atom, _ in m)


def _spans(generator: Generator, terms: Sequence[Term], term: Term) -> bool:
    span = Echelon()
    for other in terms:
        span.add(generator.vector(other.components), other)
    return span.express(generator.vector(term.components)) is not None


def unseen_notes(fit: Fit) -> Iterator[str]:
    """The absent terms that could have a coefficient of order one and still hide in the noise."""
    dictionary, best, model = fit.dictionary, fit.best, fit.generator.model
    if fit.selection is None or best.noise < ALIKE**2:
        return
    unit = fit.selection.evidence.loss
    limit = next(
        s
        for s in np.geomspace(1e-4, 1, 41)
        if s == 1 or unit(best.least + s * s) - unit(best.least) > 3 * TERM_PRICE
    )
    hidden = []
    for column in np.flatnonzero(
        dictionary.usable
        & (dictionary.pick == 0)
        & (dictionary.norm < 3 * limit * dictionary.scale)
    ):
        term, block = (
            fit.terms[dictionary.term[column]],
            dictionary.blocks[dictionary.block[column]],
        )
        powers = block.carriers.powers(0)
        known = not block.fresh and all(
            model.quantities[n].role != Role.UNKNOWN
            for n in [*powers, *(f.name for f in term.directions)]
        )
        if known and not _spans(fit.generator, fit.chosen, term):
            hidden.append(product([carrier_node(model, powers), term.form]))
    examples = f": {_forms(hidden)} would be too small to see" if hidden else ""
    yield f"At this noise, a term below about {percent(limit, 1)} of the target cannot be found{examples}."


def constant_notes(law: Law, fit: Fit) -> Iterator[str]:
    """Constants that never varied can make up any coefficient, so an odd number is a warning."""
    model, parameters = law.model, fit.study.parameters
    for term in law.terms:
        names = [name for name, _ in term.carrier]
        if not names or any(n in law.unknowns or n in parameters.varied for n in names):
            continue
        wide = Estimate(term.number.value, max(term.number.margin, 2e-3 * abs(term.number.value)))
        dimension = next(t.missing for t in fit.chosen if t.form == term.form)
        if (
            wide.round is None
            and wide.margin < 0.1 * abs(wide.value)
            and not dimension.dimensionless
        ):
            carrier = carrier_node(model, dict(term.carrier))
            yield (
                f"The number {term.number.value:.3g} before {product([carrier, term.form])} is not round, and "
                f"{carrier} never varied: it may stand for a constant in [{dimension}] that is not declared."
            )


def quality_notes(fit: Fit) -> Iterator[str]:
    if fit.unexplained > ROUGH:
        yield (
            f"The law leaves {fit.unexplained:.0%} of the target beyond the noise: the data has systematic "
            "errors, or the law a part that needs `functions`, `terms`, or a higher `degree` or `order`."
        )
    if not fit.complete:
        yield f"Only the {len(fit.terms)} lightest terms of this large library were needed or tried."


def data_notes(fit: Fit, tally: Counter[str]) -> Iterator[str]:
    dropped = sum((~rows.kept).sum() for rows in fit.dictionary.rows)
    total = sum(rows.kept.size for rows in fit.dictionary.rows)
    if tally["frames"]:
        yield f"{tally['frames']} empty frame(s) were dropped."
    if tally["spikes"]:
        yield f"{tally['spikes']} value(s) stood far from their neighbours, and were interpolated."
    if tally["gaps"]:
        yield f"{tally['gaps']} missing value(s) in short gaps were interpolated."
    if tally["streamed"]:
        yield "Spikes and short gaps were interpolated as the data streamed, and were not counted."
    if dropped:
        yield f"{dropped} of {total} windows touch a gap, and were dropped."
