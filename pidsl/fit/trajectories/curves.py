"""A fitted trajectory at the times of the samples, and between them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pidsl.data.records import Run
from pidsl.fit.appraisal import Appraisal
from pidsl.fit.objective import Observed
from pidsl.fit.trajectories.mesh import between_nodes
from pidsl.fit.trajectories.sweep import Sweep
from pidsl.fit.verdict import explained
from pidsl.numerics.noise import noise_models
from pidsl.results.fit import DRAWN_POINTS, DRAWN_RUNS, FitRecord, Portrait

COMPARED = 100_000  # samples, where the fit was to their means
NOISES = 30  # drawn at random, to see how far the fitted starts move a path


def path_at(sweep: Sweep, run: int, times: np.ndarray) -> np.ndarray:
    """NaN where no stretch of the run holds the time."""
    nodes = sweep.course.nodes
    own = np.flatnonzero(nodes.runs == run)
    if not len(own):
        return np.full((len(times), sweep.paths.shape[2]), np.nan)
    step = own[np.minimum(np.searchsorted(nodes.times[own], times), len(own) - 1)]
    early = nodes.times[step] - times
    along = np.where(early == 0, 1, 1 - early / nodes.steps[step])
    along = np.where((along >= 0) & (along <= 1), along, np.nan)
    return between_nodes(sweep, step, along)


def samples_of(sweep: Sweep, runs: Sequence[tuple[int, Run]], column: int, most: int) -> Observed:
    """Evenly chosen samples as they were measured, beside the path."""
    name, parts = sweep.course.columns[column].name, []
    for number, run in runs:
        values = np.asarray(run.fields[name])
        rows = np.flatnonzero(np.isfinite(values))
        rows = rows[:: 1 + len(rows) * len(runs) // most]
        times = run.coordinates[0][rows]
        stated = (
            np.asarray(run.deviations[name])[rows] if name in run.deviations else np.nan * times
        )
        misfit = values[rows] - path_at(sweep, number, times)[:, column]
        parts.append((values[rows], misfit, stated, np.full(len(rows), number), times))
    measured, misfit, stated, numbers, times = map(np.concatenate, zip(*parts))
    return Observed(name, measured, misfit, stated, numbers, {"": times})


def on_all_samples(record: FitRecord, sweep: Sweep, runs: Sequence[Run]) -> FitRecord:
    """Where samples were averaged, the scatter and r² are still those of the samples."""
    course, agreements, observed = sweep.course, [], []
    counts = [
        sum(int(np.isfinite(run.fields[a.response]).sum()) for run in runs)
        for a in record.agreements
    ]
    if counts == [agreement.rows for agreement in record.agreements]:
        return record
    covered = 1.0
    for column, agreement, count in zip(course.measured, record.agreements, counts):
        one = samples_of(sweep, list(enumerate(runs)), column, COMPARED)
        known = np.isfinite(one.misfit)
        one, covered = (
            replace(one, measured=one.measured[known], misfit=one.misfit[known]),
            known.mean(),
        )
        models = {noise.kind: noise for noise in noise_models(one.misfit, one.fitted)}
        noise = models.get(agreement.noise, models["constant"])
        agreements.append(
            replace(agreement, rows=round(count * covered), floor=noise.floor, share=noise.share)
        )
        observed.append(one)
    return replace(
        record, agreements=tuple(agreements), r2=explained(observed), covered=float(covered)
    )


def portraits_of(appraisal: Appraisal, sweep: Sweep, runs: Sequence[Run]) -> Iterator[Portrait]:
    course, nodes, axis = sweep.course, sweep.course.nodes, sweep.course.system.model.axes[0]
    drawn, margins = list(enumerate(runs))[:DRAWN_RUNS], _margins(appraisal, sweep)
    for column, noise, fitted in zip(
        course.measured, appraisal.solution.noises, appraisal.solution.observed
    ):
        for number, run in drawn:
            if not (own := nodes.runs == number).any():
                continue
            one = samples_of(sweep, [(number, run)], column, DRAWN_POINTS // len(drawn))
            count = min(4 * own.sum() + 100, DRAWN_POINTS // len(drawn))
            grid = np.quantile(nodes.times[own], np.linspace(0, 1, count))
            curve = [
                grid,
                path_at(sweep, number, grid)[:, column],
                np.interp(grid, nodes.times[own], margins[own, column]),
            ]
            residuals = one.misfit / (
                one.deviations if fitted.stated else noise.deviations(one.fitted)
            )
            label, stated = run.key if runs[1:] else None, one.deviations if fitted.stated else None
            yield Portrait(
                one.name,
                axis,
                label,
                one.inputs[""],
                one.measured,
                residuals,
                np.array(curve),
                stated,
            )


def _margins(appraisal: Appraisal, sweep: Sweep) -> np.ndarray:
    """Of the path (nodes, columns): from those of the unknowns, and of the starts given those."""
    shape, known, course = sweep.paths.shape[1:], appraisal.uncertainty, sweep.course
    squares = known.band(sweep.sensitivities()[0].reshape(-1, np.prod(shape))).reshape(shape) ** 2
    rng, measured = np.random.default_rng(0), np.isin(np.arange(shape[1]), course.measured)
    for _ in range(NOISES):
        noise = (
            rng.standard_normal(shape)
            * np.sqrt(sweep.whitening.variances)
            * (course.nodes.seen & measured)
        )
        squares += (
            known.factor * (noise - sweep.whitening.noise(sweep.whitened(noise, 0))) ** 2 / NOISES
        )
    return np.asarray(np.sqrt(squares))
