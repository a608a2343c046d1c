"""The order in which hypotheses are tried. It saves time: the score alone decides among them."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from pidsl.discover.hypotheses import wider
from pidsl.discover.hypotheses.conservative import conservative_forms
from pidsl.discover.hypotheses.continuation import STEP_COST, continuations
from pidsl.discover.hypotheses.hypothesis import TERM_COST, Hypothesis, Library
from pidsl.discover.hypotheses.inner import Family, InnerFit, own_families, shaped
from pidsl.discover.hypotheses.learnt import FunctionFit, learnt, unfitted_terms
from pidsl.discover.hypotheses.plain import inner_unknowns
from pidsl.discover.selection.ranking import CLEAN, Ranking
from pidsl.discover.selection.search import Search, search
from pidsl.discover.study import Study
from pidsl.symbolic.library.functions import functions_in
from pidsl.symbolic.library.terms import Term

CLOSE = 1e-2  # a misfit that is not worth searching the heavier terms for
LEADING = 8  # solutions whose terms get a second look
FAMILIES = 5  # that are refined on each base
SHORT = 5  # terms
LONGEST_BASE = 20
SERIES_STEPS = 6
Laws = Sequence[Sequence[Term]]


def first_ranking(
    stages: Iterator[Hypothesis],
    study: Study,
    seeds: Laws = (),
    modes: Mapping[str, Sequence[int]] | None = None,
) -> Ranking:
    """The user's library: its lightest terms, and more while the misfit asks for them.

    `modes` holds those that each unknown function may have.
    """
    plain = next(stages)
    linear = _without_families(plain)
    ranking = Ranking(search(linear, study, seeds=seeds))
    if families := own_families(plain, study):
        ranking = with_families(ranking, linear, families, seeds)
    if modes:
        ranking = with_functions(ranking, linear, unfitted_terms(plain), modes)
    while ranking.leader.misfit > CLOSE and (larger := next(stages, None)):
        larger = _beside_functions(_without_families(larger), ranking)
        ranking = with_families(ranking, larger, families, seeds)
    return ranking


def _without_families(plain: Hypothesis) -> Hypothesis:
    model = plain.generator.model
    linear = lambda term: not inner_unknowns(model, term) and not functions_in(term)
    return replace(plain, library={t: cost for t, cost in plain.library.items() if linear(t)})


def with_functions(
    ranking: Ranking, plain: Hypothesis, unfitted: Library, modes: Mapping[str, Sequence[int]]
) -> Ranking:
    """Try a hypothesis together with terms that hold unknown functions, which have these modes.

    Each round fits the functions beside the best laws so far, and searches again with those.
    """
    weights, laws = ranking.searches[0].dictionary.weights, [ranking.leader.terms]
    for _ in range(1 + len(modes)):
        bases = _bases(plain, laws)
        used = {t: plain.library[t] for base in bases for t in base if t in plain.library}
        fit = FunctionFit(plain.over(used), unfitted, ranking.study, weights, modes)
        if not (trials := fit.laws(bases)):
            break
        library = dict(ChainMap(*trials.values(), dict(plain.library)))
        ranking = ranking.tried(plain.over(library), list(trials))
        found = ranking.searches[-1]
        laws = [found.terms(solution) for solution in found.leading(2)]
        laws += map(list, trials if len(modes) > 1 else ())
    return ranking


def _beside_functions(hypothesis: Hypothesis, ranking: Ranking) -> Hypothesis:
    """With the functions that the leader has learnt, if they were fitted to the same target."""
    leader = ranking.leader.hypothesis
    own: Library = {
        t: leader.library[t] for t in learnt(ranking.leader.terms) if leader.rows == hypothesis.rows
    }
    return hypothesis.over({**hypothesis.library, **own}) if own else hypothesis


def with_families(
    ranking: Ranking,
    hypothesis: Hypothesis,
    families: Sequence[Family],
    seeds: Laws = (),
) -> Ranking:
    """Try a hypothesis together with terms that have inner constants.

    Those are first fitted beside bases that may hold the rest of the law: all light terms, or the
    best laws so far. The subsets that then lead are fitted once more, on their own terms.
    """
    if not families:
        return ranking.tried(hypothesis, seeds)
    cost = {family.term.form: family.cost for family in families}
    seeds = [s for s in seeds if all(t in hypothesis.library or t.form in cost for t in s)]
    costs: Callable[[Laws], Library] = lambda laws: {
        t: cost[t.form] for law in laws for t in shaped(law)
    }
    fit = InnerFit(hypothesis.generator, ranking.study, ranking.searches[0].dictionary.weights)
    bases = _bases(ranking.searches[0].hypothesis, [ranking.leader.terms, *seeds])
    trials = fit.refined(fit.promising(families, bases, FAMILIES), 4)
    library = {**hypothesis.library, **costs([*seeds, *trials])}
    wide = ranking.tried(
        hypothesis.over(library),
        [*seeds, *(t for t in trials if len(t) < SHORT and len(ranking.study.params) == 1)],
    )
    found = wide.searches[-1]
    laws: Laws = [found.terms(solution) for solution in found.leading(2 * LEADING)]
    laws = [*laws, *(_without(law, term) for law in laws[:2] for term in law)]
    if not (laws := fit.refined([law for law in laws if shaped(law)], 4)):
        return wide
    return wide.tried(
        hypothesis.over({**_leading_terms(found), **_of(found, laws), **costs(laws)}), laws
    )


def _of(found: Search, laws: Laws) -> Library:
    library = found.hypothesis.library
    return {term: library[term] for law in laws for term in law if term in library}


def _without(law: Sequence[Term], term: Term) -> list[Term]:
    return [other for other in law if other is not term]


def _bases(plain: Hypothesis, laws: Laws) -> list[Sequence[Term]]:
    nested = ([t for t in plain.terms if t.weight <= most] for most in range(4))
    lacking = (_without(law, term) for law in laws if len(law) < SHORT for term in law)
    bases = [base for base in ([], *nested, *laws, *lacking) if len(base) <= LONGEST_BASE]
    return list({frozenset(base): base for base in bases}.values())


def _leading_terms(found: Search) -> Library:
    return _of(found, [found.terms(solution) for solution in found.leading(LEADING)])


def with_shortest_forms(ranking: Ranking) -> Ranking:
    """Of the terms that matter: an idle one is not worth the search for its sums."""
    found, best = ranking.leader.search, ranking.leader.solution
    gain = lambda other: found.evidence.loss(best.expected) - found.evidence.loss(other.expected)
    better = (s for s in found.leading(LEADING) if s is best or gain(s) > 2 * TERM_COST)
    if not (sums := conservative_forms(found.hypothesis, _of(found, [*map(found.terms, better)]))):
        return ranking
    leading = _leading_terms(found)
    return ranking.tried(found.hypothesis.over({**leading, **sums}), [ranking.leader.terms])


def with_departures(ranking: Ranking, departures: Iterator[Hypothesis]) -> Ranking:
    """For as long as the best law leaves a misfit."""
    while ranking.candidates[0].misfit > CLEAN and (hypothesis := next(departures, None)):
        ranking = ranking.tried(_beside_functions(_without_families(hypothesis), ranking))
    return ranking


def challenged(ranking: Ranking) -> Ranking:
    """With all that could unseat the leader: its neighbours, wider models, and its own series."""
    ranking = ranking.surrounded()
    ranking = with_departures(ranking, wider.overrulings(ranking.leader.hypothesis))
    if ranking.leader.hypothesis.generator.task.family_chosen:
        return ranking
    for law in dict.fromkeys([ranking.leader, Ranking(ranking.searches[0]).leader]):
        steps = 1 if law.misfit == 0 else SERIES_STEPS
        if chains := continuations(law.hypothesis, law.terms, steps):
            further = {term: STEP_COST for chain in chains for term in chain}
            series = [[*law.terms, *chain[: n + 1]] for chain in chains for n in range(len(chain))]
            library = {**_of(law.search, [law.terms]), **further}
            ranking = ranking.tried(law.hypothesis.over(library), series, grow=False)
    return ranking
