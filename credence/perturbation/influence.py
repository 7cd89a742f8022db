"""The posterior moments of the scores with each observation moved in turn.

Moving one observation multiplies the posterior by one factor, so all of them share one set of nodes. Each reweighted
integral is checked there, and one that those nodes do not serve is computed afresh.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from credence.errors import CredenceError
from credence.formulas.arithmetic import rational
from credence.perturbation.laws import DATUM, THETA
from credence.perturbation.moments import Moments, centred, moments, posterior_moments
from credence.perturbation.observed import Block, Columns
from credence.progress import working
from credence.quadrature.batch_panels import Array, rule, truncation_error
from credence.quadrature.numbers import Numbers

if TYPE_CHECKING:
    from credence.perturbation.study import OneParameter

_SHARED_TOLERANCE, _ACCEPTED, _NEGLIGIBLE = 1e-10, 1e-7, 1e-13
_CHUNK = 1 << 17


def shifted(data: Numbers, rows: Any, delta: Any) -> Numbers:
    """The data with some rows moved, exactly."""
    values = data.rationals(256)
    values[rows] += rational(delta, 256)
    return Numbers(values)


def moved_moments(study: "OneParameter", delta: Any, directions: Sequence[str]) -> Moments:
    data = study.model.data
    moved, result = shifted(data, slice(None), delta), np.full((4, len(data)), np.nan)
    for block, before in zip(study.blocks, study.columns, strict=True):
        first, _, which = block.distinct
        rows = block.rows[first]
        found, doubtful = np.full((4, len(rows)), np.nan), _changes_kind(study, block, moved.take(rows))
        if not doubtful.all():
            staying = np.where(doubtful, data.take(rows).rationals(256), moved.values[rows])
            after = block.columns(study.data_origin, Numbers(staying, block.data.logarithmic))
            found, served = _reweighted(study, block, before, after, directions)
            doubtful |= ~served
        with working("moving each observation", int(doubtful.sum())) as advance:
            for i in np.flatnonzero(doubtful):
                found[:, i] = _afresh(study, shifted(data, rows[i], delta), directions)
                advance()
        result[:, block.rows] = found[:, which]
    return Moments(*result)


def _changes_kind(study: "OneParameter", block: Block, moved: Numbers) -> Array:
    """Whether a move may leave the support, change the range of θ, or take the observation to another block."""
    law, weight, x = block.conditional.law, block.conditional.weight, moved.floats()
    old = study.model.data.take(block.rows[block.distinct.rows])
    doubtful = law.discrete & (x != np.round(x))
    for end, side in zip(law.support, (1, -1), strict=True):
        doubtful |= True if end.has(THETA) else side * (x - float(end)) < 0
    if study.model.is_placed and study.model.problem.log_scale:
        doubtful |= (moved.signs() != old.signs()) | (old.signs() == 0)
    return np.asarray(doubtful | ~weight.records(x) if weight else doubtful)


def _afresh(study: "OneParameter", data: Numbers, directions: Sequence[str]) -> Any:
    try:
        moved = replace(study, model=replace(study.model, data=data))
        moved.model.problem.clusters()
        if moved.exact_problem:
            moved.exact_problem.require_proper()
    except CredenceError:  # the model cannot produce these data, or they leave no posterior
        return np.nan
    return posterior_moments(moved, directions)


def _reweighted(
    study: "OneParameter", block: Block, before: Columns, after: Columns, directions: Sequence[str]
) -> tuple[Array, Array]:
    """The moments for each different observation of a block, and whether the shared nodes served it."""
    nodes, window = study.axis.with_kinks(study.kinks_of(block, after)).nodes(
        lambda anchor, offset, _: [study.points(anchor, offset).score(d) ** 2 for d in directions], _SHARED_TOLERANCE
    )
    points, edges = study.points(nodes.anchor, nodes.offset), study.points(window.outside, np.zeros(1))
    size, step = len(before[DATUM]), max(_CHUNK // nodes.offset.size, 1)
    found, served = np.empty((4, size)), np.empty(size, bool)
    for rows in (slice(start, start + step) for start in range(0, size, step)):
        old, new = ({symbol: column[rows] for symbol, column in columns.items()} for columns in (before, after))
        with np.errstate(all="ignore"):
            logs = points.of_each(block.kernel, new) - points.of_each(block.kernel, old) + np.log(nodes.probability)
            peak = logs.max(axis=(1, 2))
            mass = np.exp(logs - peak[:, None, None]).reshape(len(logs), -1)
            total = mass.sum(axis=1)
            probability = mass / total[:, None]
            change = points.of_each(block.score, new) - points.of_each(block.score, old)
            scores = [(points.score(d) + change * (d == "likelihood")).reshape(mass.shape) for d in directions]
            found[:, rows] = moments(probability, scores)
            beyond = edges.of_each(block.kernel, new) - edges.of_each(block.kernel, old) + window.log_outside
            lost = np.exp(beyond - nodes.log_integral[0] - peak[:, None]).sum(axis=1) / total
            integrands = [probability, *(probability * centred(probability, score) ** 2 for score in scores)]
            error = np.max([_relative_error(f.reshape(logs.shape)) for f in integrands], axis=0)
        served[rows] = (lost < _NEGLIGIBLE) & (error < _ACCEPTED)
    return found, served


def _relative_error(terms: Array) -> Array:
    """Of each sum of terms, given by panel and node."""
    errors = truncation_error(terms / rule(terms.shape[-1]).weights).sum(axis=1)
    return np.asarray(errors / np.maximum(terms.sum(axis=(1, 2)), np.finfo(float).tiny))
