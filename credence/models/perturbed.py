"""Reads the contaminants of a model and hands them to the study of its kind."""

import numbers
from dataclasses import replace
from typing import Any

import sympy as sp

from credence.budget import time_budget
from credence.densities import Density, as_scale_prior, density
from credence.densities.specification import Specification
from credence.densities.text import family_terms
from credence.errors import CredenceError
from credence.formulas import build
from credence.formulas.syntax import read
from credence.models.base import OutlierModel
from credence.models.general import Model
from credence.perturbation.conditional import Conditional
from credence.perturbation.divergences import Phi
from credence.perturbation.laws import Law, Weight
from credence.perturbation.likelihood import Likelihood
from credence.perturbation.moments import Study
from credence.perturbation.observed import General, Placed
from credence.perturbation.paths import POWER, Path, score_towards
from credence.perturbation.result import Sensitivity
from credence.perturbation.study import OneParameter
from credence.posterior.joint.problem import Parameter
from credence.posterior.sample import read_numbers
from credence.progress import working
from credence.quadrature.numbers import Numbers

_Priors = dict[Parameter, object]


def sensitivity(
    model: OutlierModel | Model,
    data: Any,
    prior: object = None,
    likelihood: object = None,
    weight: object = None,
    other_weight: object = None,
    *,
    location_prior: object = None,
    scale_prior: object = None,
    scales: Any = None,
    weight_path: str = "geometric",
    divergence: str = "kl",
    posterior_divergence: str | None = None,
    rank_tolerance: float = 1e-14,
    budget: float | None = None,
) -> Sensitivity:
    """How much the posterior depends on the model, as its parts move towards these contaminants.

    `prior` and `likelihood` are written as the model's own are, or are "power". `weight` is the chance, up to a factor,
    that a value x is recorded, and `other_weight` its contaminant. A location-scale model takes `location_prior` and
    `scale_prior`. A divergence is "kl", "hellinger", "chi2" or a formula in t.

    >>> import credence as cr
    >>> s = sensitivity(cr.Location("normal(0, 1)", "normal(0, 1)"), [2], "normal(0, 2)", "normal(0, 3)")
    >>> round(s.s11, 9), round(s.cross, 9), s.eigenvalues.round(9)
    (1.25, -0.75, array([2. , 0.5]))
    """
    priors: _Priors = {"location": location_prior, "scale": scale_prior}
    priors = {name: spec for name, spec in priors.items() if spec is not None}
    if not priors and all(given is None for given in (prior, likelihood, weight, other_weight)):
        raise CredenceError('nothing is perturbed; give a contaminant, such as prior="power" or likelihood="cauchy"')
    if not isinstance(rank_tolerance, numbers.Real) or not 0 <= rank_tolerance < 1:
        raise CredenceError(f"rank_tolerance must be a number from 0 to below 1, not {rank_tolerance!r:.40}")
    phis = Phi.read(divergence), Phi.read(posterior_divergence or divergence)
    if not len(values := read_numbers(data)):
        raise CredenceError("there are no data; give at least one observation")
    study: Study
    if not isinstance(model, OutlierModel | Model):
        raise CredenceError(f"the model must be a Location, Scale, LocationScale or Model, not {model!r:.40}")
    with time_budget(budget):
        if isinstance(model, OutlierModel) and model.spec.family == "location-scale":
            if weight is not None or other_weight is not None:
                raise CredenceError("weights need a model with one parameter; use Location, Scale or Model")
            study = _two_parameters(model.spec, values, scales, _both(prior, priors), likelihood)
        elif priors:
            raise CredenceError("this model has one prior; give its contaminant as prior=")
        else:
            study = _one_parameter(model, values, scales, prior, likelihood, (weight, other_weight, weight_path))
    named = {"prior": [*priors.values()] or prior, "likelihood": likelihood, "weight": other_weight}
    towards = {direction: _name(spec) for direction, spec in named.items() if spec is not None}
    # Quadrature and questions about tails alternate here, so only a budget that was asked for covers both.
    with working("measuring sensitivity"), time_budget(float("inf") if budget is None else budget):
        return Sensitivity.of(study, towards, *phis, float(rank_tolerance))


def _is_power(spec: object) -> bool:
    return isinstance(spec, str) and spec.strip().lower() == POWER


def _name(spec: object) -> str:
    if isinstance(spec, list | tuple):
        return ", ".join(dict.fromkeys(map(_name, spec)))
    return POWER if _is_power(spec) else spec if isinstance(spec, str) else density(spec, improper=True).name


def _like(base: Density, spec: object, improper: bool) -> Density:
    """A contaminant. A formula, or "flat", lives where the base does."""
    borrows = isinstance(spec, str) and (spec == "flat" or not family_terms(read(spec)))
    return density(spec, base.support if borrows else None, improper=improper)


def _prior_path(base: Density, spec: object, is_scale: bool) -> Path:
    if _is_power(spec):
        return Path.of_prior(base, None)
    return Path.of_prior(base, as_scale_prior(spec) if is_scale else _like(base, spec, improper=True))


def _error_contaminants(spec: Specification, given: object) -> Any:
    if given is None or _is_power(given):
        return given and POWER
    specs = given if isinstance(given, list | tuple) else [given]
    return tuple(_like(spec.likelihoods[i % len(spec.likelihoods)], own, False) for i, own in enumerate(specs))


def _both(prior: object, priors: _Priors) -> _Priors:
    if prior is not None:
        raise CredenceError("a location-scale model has two priors; use location_prior= or scale_prior=")
    return priors


def _two_parameters(spec: Specification, data: Numbers, scales: Any, priors: _Priors, other: object) -> Study:
    from credence.perturbation.joint import TwoParameters

    bases = {"location": spec.prior, "scale": spec.scale_prior or spec.prior}
    paths = {name: _prior_path(bases[name], given, name == "scale") for name, given in priors.items()}
    return TwoParameters(spec, data, scales, paths, _error_contaminants(spec, other))


def _one_parameter(
    model: OutlierModel | Model, data: Numbers, scales: Any, prior: object, other: object, weights: tuple[Any, Any, str]
) -> Study:
    weight, other_weight, kind = weights
    domain = General.observable(model.likelihood) if isinstance(model, Model) else Placed.observable(model.spec)
    given = None if weight is None and other_weight is None else Weight.read("1" if weight is None else weight, domain)
    observed: Placed | General
    if isinstance(model, Model):
        if scales is not None:
            raise CredenceError("only location and scale models take scales; leave them out")
        observed = General(model.prior, model.likelihood, data, _likelihood_contaminant(model, other), given)
        if prior is not None and not _is_power(prior) and (not isinstance(prior, str) or family_terms(read(prior))):
            prior = prior if prior == "flat" else model.likelihood.read_prior(prior)
    else:
        observed = Placed(model.spec, data, scales, _error_contaminants(model.spec, other), given)
    prior_path = None if prior is None else _prior_path(observed.prior, prior, observed.name == "σ")
    weight_path = None
    if given and other_weight is not None:
        discrete = isinstance(model, Model) and model.likelihood.law.discrete
        weight_path = _weight_path(given, Weight.read(other_weight, domain), kind, discrete)
    return OneParameter(observed, prior_path, weight_path)


def _likelihood_contaminant(model: Model, given: object) -> Likelihood | str | None:
    if given is None or _is_power(given):
        return None if given is None else POWER
    law = model.likelihood.law
    other = Likelihood.read(given, _support_like(law))
    if other.parameter_range(model.prior.support) != model.prior.support:
        raise CredenceError(f"{other.law.name} is not defined for every theta that the prior allows; choose another")
    return other


def _support_like(law: Law) -> Any:
    low, high = law.support
    if law.discrete:
        return "counts" if high is sp.oo else range(int(low), int(high) + 1)
    return None if low.free_symbols or high.free_symbols else (low, high)


def _weight_path(weight: Weight, other: Weight, kind: str, discrete: bool) -> Path:
    if kind not in ("geometric", "linear"):
        raise CredenceError(f'weight_path is "geometric" or "linear", not {kind!r:.40}')
    if not weight.shape.proper:
        raise CredenceError(
            f"s33 needs a weight with a finite integral, which {weight.shape.name} lacks; multiply it by a factor "
            "that decays, or leave out other_weight"
        )
    base, target = (
        replace(Law.of(w.shape), log_density=w.log_kernel(discrete), discrete=discrete) for w in (weight, other)
    )
    score = score_towards(base, target, "weight")
    if kind == "linear":
        score = replace(score, expr=build.exponential(target.log_density - base.log_density))
    return Path(Conditional(base, score), linear=kind == "linear")
