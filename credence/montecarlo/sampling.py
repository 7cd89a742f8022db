"""The entry point, which chooses a method."""

import numbers
import warnings
from dataclasses import replace
from typing import Any

from credence.densities import as_scale_prior, density
from credence.errors import CredenceError, Undecided
from credence.montecarlo.dominance import covers_support, light_sides
from credence.montecarlo.modes import anchored_pilot
from credence.montecarlo.proposals import GepProposal, Proposal, read_proposal, weighted_draws
from credence.montecarlo.result import MonteCarlo, read_seed
from credence.montecarlo.samples import FixedSample, MixtureSample
from credence.montecarlo.target import LineTarget
from credence.posterior.problem import Problem
from credence.progress import working

FEWEST_DRAWS, MOST_DRAWS = 500, 10_000_000


class ProposalWarning(UserWarning):
    """The importance function does not suit the posterior."""


def monte_carlo(problem: Any, draws: int = 10_000, seed: Any = 0, method: str = "auto", proposal: Any = None) -> Any:
    """The posterior of a `Problem` or a `JointProblem` by importance sampling.

    `method="auto"` draws from a mixture fitted to every mode, and `"gep"` from the importance function of
    Desgagné (2005). A `proposal` is any density of the parameter, to be used in place of either.
    """
    if not isinstance(draws, numbers.Real) or not FEWEST_DRAWS <= draws <= MOST_DRAWS or draws % 1:
        raise CredenceError(f"draws must be a whole number from {FEWEST_DRAWS} to {MOST_DRAWS:,}, not {draws!r:.40}")
    if not isinstance(method, str) or method not in ("auto", "gep"):
        raise CredenceError(f"method must be 'auto' or 'gep', not {method!r:.40}; pass a density as proposal=")
    if proposal is not None and method == "gep":
        raise CredenceError("method='gep' builds its own proposal; give either the method or a proposal")
    count, seed = int(draws), read_seed(seed)
    if not isinstance(problem, Problem) and (method != "auto" or proposal is not None):
        raise CredenceError("a location-scale model has only method='auto'; leave out method and proposal")
    problem.require_proper()
    with working("Sampling"):
        if not isinstance(problem, Problem):
            from credence.montecarlo.joint import joint_monte_carlo

            return joint_monte_carlo(problem, count, seed)
        return _on_line(problem, count, seed, method, proposal)


def _on_line(problem: Problem, count: int, seed: int, method: str, proposal: Any) -> MonteCarlo:
    target, name = LineTarget(problem), "σ" if problem.log_scale else "θ"
    sample: MixtureSample | FixedSample
    if proposal is not None:
        if isinstance(proposal, str):
            proposal = as_scale_prior(proposal) if problem.log_scale else density(proposal)
        method, fixed = "proposal", read_proposal(proposal, problem.log_scale)
        _check_tails(problem, fixed)
        sample = _fixed_sample(target, fixed, count, seed)
    elif method == "gep":
        from credence.montecarlo.thesis import thesis_proposal

        proposal = thesis_proposal(problem)
        sample = _fixed_sample(target, GepProposal(proposal), count, seed)
    else:
        sample = MixtureSample.of(target, count, seed)
        proposal = sample.mixture
    return MonteCarlo(sample, name, problem.log_scale, method=method, proposal=proposal)


def _fixed_sample(target: LineTarget, proposal: Proposal, count: int, seed: int) -> FixedSample:
    sample = FixedSample(
        target.problem, weighted_draws(target, proposal, count, seed), anchored_pilot(target), proposal
    )
    if not (draws := sample.checked()).trusted:
        _warn(
            f"{min(sample.missed(), 1):.0%} of the posterior lies where the proposal puts almost no draws, so every "
            "standard error is reported as inf; use method='auto'"
        )
    return replace(sample, draws=draws)


def _check_tails(problem: Problem, proposal: Proposal) -> None:
    if not covers_support(problem, proposal.density):
        raise CredenceError(
            f"the proposal {proposal.density.name} is 0 where the posterior is not; use one with a wider support"
        )
    try:
        sides = light_sides(problem, proposal.density.log_kernel)
    except Undecided as doubt:
        _warn(f"the proposal's tails may be too light, as they could not be compared with the posterior's: {doubt}")
        return
    if sides:
        _warn(
            f"the proposal's tails are too light on the {' and '.join(sides)}: the weights are unbounded, so the "
            "standard errors may be too small; use heavier tails or method='auto'"
        )


def _warn(message: str) -> None:
    # Past this function, its caller, `_on_line`, `monte_carlo` and the model's method.
    warnings.warn(message, ProposalWarning, stacklevel=6)
