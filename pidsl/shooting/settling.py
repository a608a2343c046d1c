"""Iterate until the path, the unknowns, the noise and the law's error agree."""

from dataclasses import replace

import numpy as np

from pidsl.numerics.noise import likeliest_noise
from pidsl.numerics.nonlinear import Bounds
from pidsl.shooting.collocation import interpolated
from pidsl.shooting.equations import Equations
from pidsl.shooting.regression import Regression, Trajectory

FINEST = 1e-5  # of a signal's size: no sample is trusted further
QUIETEST = 0.03  # of the typical noise: the least that proportional noise falls to
DRIFT_PRICE = 0.15  # as a chi-square, for each factor e; so a law has no error unless it must
WILD = 1e4
MOST_NODES = 3_000  # or as many as there were; steps are split only within this


def settle(
    equations: Equations,
    trajectory: Trajectory,
    passes: int = 20,
    bounds: Bounds | None = None,
    learn: bool = True,
    tolerance: float = 0.1,
) -> Regression | None:
    """Gauss-Newton, until a step gains less than this chi-square. None if the law blows up.

    With `learn`, the noise and the drift are chosen by their likelihood on the way. A poor start
    then gets a large drift, which makes the problem nearly linear, and the drift shrinks as the
    law improves.
    """
    with np.errstate(all="ignore"):
        now = Regression.about(equations, trajectory)
        if not np.isfinite(now.squares + now.volume):
            return None
        for _ in range(passes):
            now, gain = _with_likeliest_errors(now) if learn else (now, 0.0)
            if (after := _stepped(now, bounds)) is None:
                break
            # The vague variance may have changed, which moves the volume but hardly the squares.
            change, now = after.squares - now.squares, _refined(after)
            if abs(change) < tolerance and gain < 1 + tolerance and now is after:
                break
        return now


def _stepped(now: Regression, bounds: Bounds | None) -> Regression | None:
    """The squares may rise for a pass, since they trust the linearisation about the last path.
    So where no share of the step lowers them, the least is taken, unless it is wild."""
    trials = []
    for share in (1, 0.3, 0.03):
        if np.isfinite((trial := _moved(now, share, bounds)).squares + trial.volume):
            if trial.squares < 1.1 * now.squares + 1:
                return trial
            trials += [trial] if trial.squares < WILD * (now.squares + now.rows.sum()) else []
    return min(trials, key=lambda trial: trial.squares, default=None)


def tightened(now: Regression, states: np.ndarray, wiggles: float, limit: float) -> Regression:
    """Shrink these states' drift until it is worth so many free numbers, and the path is nearly a
    solution; but not so far that the path misses the samples by `limit` of their size."""
    with np.errstate(all="ignore"):
        while True:
            t = now.trajectory
            if not now.wiggles(states) > wiggles:
                return now
            trial = now.with_less_drift(states)
            level = max(1, trial.squares / now.rows.sum())
            start = replace(t, variances=level * t.variances, drift=level * trial.trajectory.drift)
            if (after := settle(now.equations, start, 3, learn=False, tolerance=1)) is None:
                return now
            if after.trajectory.miss > max(limit, 1.2 * t.miss):
                return now
            now = after


def _moved(now: Regression, share: float, bounds: Bounds | None) -> Regression:
    t, values = now.trajectory, now.trajectory.values + share * now.change
    values = values if bounds is None else np.clip(values, *bounds)
    move = now.smoothed(values - t.values) - t.path
    path = t.path + np.clip(move, -t.sizes, t.sizes)  # the linearisation holds no farther
    sizes = np.where(t.nodes.seen.any(axis=0), t.sizes, np.maximum(path.std(axis=0), t.sizes / 30))
    return Regression.about(now.equations, replace(t, path=path, values=values, sizes=sizes))


def _refined(now: Regression) -> Regression:
    """Split the steps over which the rule's own error, (ωh)⁴/100, would show beside the noise."""
    t, steps = now.trajectory, now.steps
    typical = np.sqrt(np.mean(steps.rates**2, axis=0)) + np.finfo(float).tiny
    turns = 2 * np.sqrt((np.abs(steps.curvature) / typical).max(axis=1))
    parts = np.clip(turns / (10 * t.noise_shares.min()) ** 0.25, 1, 8)
    room = (MOST_NODES - len(parts)) / max(1, (parts.round() - 1).sum())
    parts = (1 + (parts.round() - 1) * np.clip(room, 0, 1)).astype(int)
    if parts.max() < 2:
        return now
    nodes, step, along = t.nodes.split(parts)
    path = interpolated(steps, t.path, step, along)
    finer = replace(t, nodes=nodes, path=path, variances=t.variances[step], floors=t.floors[step])
    after = Regression.about(now.equations, finer)
    return after if np.isfinite(after.squares + after.volume) else now


def _with_likeliest_errors(now: Regression) -> tuple[Regression, float]:
    """The drift, by a coordinate search, and then the noise. Also the chi-square that is gained."""
    t, forced = now.trajectory, now.equations.forced
    misses = now.misses - np.tensordot(now.change, now.steps.slopes, 1)
    learnt = now.rows & np.isnan(t.nodes.stated)
    freedom = max(1, now.rows.sum() - len(t.values))
    lowest, highest = _room(t, learnt) if learnt.sum() == now.rows.sum() > 0 else (1.0, 1.0)
    slight = (
        (t.noise_shares.min() * t.sizes[: len(forced)]) ** 2 / t.nodes.steps.sum() / len(misses)
    )

    def judged(drift: np.ndarray) -> tuple[float, np.ndarray, float, np.ndarray]:
        """Noise that is learnt scales together with the drift, to its best level."""
        drift = np.maximum(drift, slight / 100) * forced
        trial = now.under(t.variances, drift)
        left = trial.whitening(misses)
        squares = float(np.vdot(left, left))
        level = max(min(squares / freedom, highest), lowest)
        price = DRIFT_PRICE * np.log1p(drift / slight).sum()
        score = squares / level + freedom * np.log(level) + trial.volume + price
        return float(np.nan_to_num(score, nan=np.inf)), drift, level, left

    first = best = judged(t.drift)
    for which in (forced, *(np.eye(len(forced))[forced] if forced.sum() > 1 else ())):
        for factor in (1e-4, 1e2, 0.1, 3) if which is forced else (1e-2, 10):
            while (trial := judged(best[1] * factor**which))[0] < best[0] - DRIFT_PRICE:
                best = trial
    _, drift, level, left = best
    variances = _likeliest_variances(t, left * np.sqrt(now.rows.sum() / freedom), learnt)
    changed = np.log(variances[learnt] / t.variances[learnt])
    return now.under(variances, drift * level), first[0] - best[0] + float(changed @ changed) / 10


def _room(t: Trajectory, learnt: np.ndarray) -> tuple[float, float]:
    """The factors by which all variances together may still fall and rise."""
    own = [(i, rows) for i, rows in enumerate(learnt.T) if rows.any()]
    lowest = max(np.median(t.floors[rows, i] / t.variances[rows, i]) for i, rows in own)
    highest = min(t.ceilings[i] / t.variances[rows, i].mean() for i, rows in own)
    return float(lowest), float(highest)


def _likeliest_variances(t: Trajectory, whitened: np.ndarray, learnt: np.ndarray) -> np.ndarray:
    """Constant or growing with the signal, for each column. Stated variances stay."""
    variances = t.variances.copy()
    for i in np.flatnonzero(learnt.any(axis=0)):
        rows = learnt[:, i]
        noise = likeliest_noise(whitened[rows, i] * np.sqrt(t.variances[rows, i]), t.path[rows, i])
        own = noise.deviations(t.path[:, i]) ** 2
        own *= min(1, t.ceilings[i] / own[rows].mean())
        own = np.maximum(own, np.maximum(QUIETEST**2 * own.mean(), t.floors[:, i]))
        variances[:, i] = np.where(np.isnan(t.nodes.stated[:, i]), own, t.nodes.stated[:, i])
    return variances
