"""Any likelihood with one parameter, `theta`: reading it, the range of θ, and where its features lie as θ varies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from credence.asymptotics import DependsOnParameters, assuming
from credence.budget import guarded
from credence.densities import Density, density, parse_family
from credence.densities.constants import POSITIVE, REAL, Support, known_order
from credence.densities.singularities import as_exact, breakpoints_of, sign_on, singular_points, split, zeros
from credence.densities.text import family_terms, short, split_arguments, weighted_terms
from credence.errors import CredenceError, DensityError
from credence.formulas import build, parse
from credence.formulas.logarithm import log_of
from credence.formulas.symbols import Z
from credence.formulas.syntax import Node, read
from credence.perturbation.conditional import Conditional
from credence.perturbation.discrete import FAMILIES, count_family, counts
from credence.perturbation.growth import has_finite_moment, probes
from credence.perturbation.laws import DATUM, THETA, Law, evaluate, split_off
from credence.posterior import Problem
from credence.posterior.sample import read_numbers
from credence.quadrature.batch_panels import Array
from credence.quadrature.numbers import Numbers

_NAMES = {"theta": THETA, "θ": THETA}
_SUPPORTS = {"real": (REAL, False), "positive": (POSITIVE, False), "counts": (POSITIVE, True)}
_MOST_LANDMARKS = 400


@dataclass(frozen=True)
class Likelihood:
    """The law of an observation, with THETA as the user's own θ. Each of `positive` must be above 0."""

    law: Law
    positive: tuple[sp.Expr, ...] = ()
    is_formula: bool = False

    @classmethod
    def read(cls, text: object, support: Any = None) -> "Likelihood":
        """A family or a weighted sum of families with `theta` in its arguments, or a formula in `x` and `theta`."""
        if not isinstance(text, str):
            raise DensityError(f'this likelihood is text in theta, such as "poisson(theta)", not {text!r:.40}')
        tree = read(text)
        if terms := weighted_terms(tree, _is_count_family):
            found = _counts(short(text), terms)
        else:
            found = _family(text) if family_terms(tree) else _formula(short(text), tree, support)
        if unknown := sorted(map(str, found.law.log_density.free_symbols - {THETA, Z})):
            raise DensityError(f"{unknown[0]} in {short(text)} has no value; the parameter is theta, and the datum x")
        return found

    def parameter_range(self, support: Support) -> Support:
        """The part of `support` on which the likelihood is defined."""
        conditions = [build.substitute(expr, {THETA: Z}) for expr in self.positive if expr.has(THETA)]
        cuts = [point for expr in conditions for point in (*zeros(expr, support), *singular_points(expr, support))]
        parts = split(support, cuts)
        valid = [i for i, part in enumerate(parts) if all(sign_on(expr, part) == 1 for expr in conditions)]
        if not valid or valid != list(range(valid[0], valid[-1] + 1)):
            needs = " and ".join(f"{expr} > 0" for expr in self.positive if expr.has(THETA))
            raise DensityError(f"{self.law.name} needs {needs}; give a prior on one interval where that holds")
        return as_exact(parts[valid[0]][0]), as_exact(parts[valid[-1]][1])

    def read_prior(self, spec: object) -> Density:
        """A prior, truncated to where the likelihood is defined."""
        if isinstance(spec, str) and not family_terms(read(spec)):
            return density(spec, self.parameter_range(REAL), improper=True)
        prior = density(spec, improper=True)
        prior.require_numbers()
        return prior.truncated(self.parameter_range(prior.support))

    def normalised(self, prior: Density) -> "Likelihood":
        """A formula divided by its integral, which must not depend on θ."""
        if not self.is_formula:
            return self
        conditional, thetas = Conditional(self.law), probes(prior.support)
        if not has_finite_moment(conditional, 0, thetas):
            raise DensityError(f"{self.law.name} is not integrable in x; correct it, or give its support=")
        logs = conditional.draws(np.array(thetas, float)).log_mass
        if np.ptp(logs) > 1e-9:
            found = ", ".join(
                f"{np.exp(log):.6g} at {float(theta):.3g}" for log, theta in zip(logs, thetas, strict=True)
            )
            raise DensityError(
                f"the total of {self.law.name} over x changes with theta ({found}); include its normalising factor, "
                'or give support="positive" or "counts"'
            )
        constant = parse.exact(float(logs[0])) if abs(logs[0]) > 1e-13 else 0
        return replace(self, law=replace(self.law, log_density=self.law.log_density - constant))


def _is_count_family(node: Node) -> bool:
    return node.kind == "call" and bool(count_family(node.text)) and "x" not in node.names()


def _value(node: Node) -> sp.Expr:
    return parse.evaluate(node, _NAMES)


def _counts(name: str, terms: list[tuple[Node, Node]]) -> Likelihood:
    weights, members = [_value(weight) for weight, _ in terms], []
    for _, call in terms:
        positional, keywords = split_arguments(call)
        named = {slot: _value(node) for slot, node in keywords.items()}
        members.append(counts(count_family(call.text) or "", list(map(_value, positional)), named))
    positive = (*weights, *(expr for member in members for expr in member.positive))
    if wrong := [expr for expr in positive if expr.is_number and not expr.is_positive]:
        raise DensityError(f"{name} has a parameter or weight out of range ({wrong[0]} must be positive); correct it")
    if len({member.largest for member in members}) > 1:
        raise DensityError(f"the components of {name} count up to different limits; give them the same one")
    log_mass = members[0].log_mass
    if len(members) > 1:
        total = sp.Add(*(w * sp.exp(m.log_mass, evaluate=False) for w, m in zip(weights, members, strict=True)))
        log_mass = build.logarithm(total) - log_of(sp.Add(*weights))
    marks = tuple((member.centre, sp.sqrt(member.variance + 1)) for member in members)
    return Likelihood(Law(name, log_mass, (sp.S.Zero, members[0].largest), marks, discrete=True), positive)


def _family(text: str) -> Likelihood:
    try:
        f = parse_family(text, _NAMES)
    except DependsOnParameters as doubt:  # the sign of a scale such as 1/theta, which the family needs positive
        with assuming(doubt.condition):
            f = parse_family(text, _NAMES)
        f = replace(f, assumptions=(*f.assumptions, doubt.condition))
    if f.log_normaliser is None or f.known_landmarks is None:
        raise DensityError(f"{f.name} has no normalising constant in closed form; choose another family")
    centre, width = f.landmarks[0]
    origin, spread = (sp.S.Zero, centre or width) if f.support[0] == 0 else (centre, width)
    law = Law(f.name, f.log_kernel - f.log_normaliser, f.support, f.landmarks, (), origin, spread)
    found = Likelihood(law, tuple(statement.gts - statement.lts for statement in f.assumptions))
    if f.parameters - {THETA}:
        return found
    theta = {THETA: probes(found.parameter_range(REAL))[0]}
    kinks = tuple(point for point in f.breakpoints if build.substitute(point, theta).is_real)
    return replace(found, law=replace(law, breakpoints=kinks))


def _formula(name: str, tree: Node, support: Any) -> Likelihood:
    if "x" not in tree.names():
        known = ", ".join(FAMILIES)
        raise DensityError(f"{name} is neither a family nor a formula in x; the families of counts are {known}")
    if isinstance(support, range) and support.step == 1 and support:
        ends, discrete = (sp.Integer(support[0]), sp.Integer(support[-1])), True
    elif isinstance(support, tuple | list) and len(support) == 2:
        ends, discrete = (parse.exact(support[0]), parse.exact(support[1])), False
    elif isinstance(support or "real", str) and (support or "real") in _SUPPORTS:
        ends, discrete = _SUPPORTS[support or "real"]
    else:
        raise DensityError(f'support is "real", "positive", "counts", a pair or a range, not {support!r:.40}')
    formula = parse.evaluate(tree, _NAMES | {"x": Z})
    log_density = log_of(formula.rewrite([sp.factorial, sp.binomial, sp.beta], sp.gamma, piecewise=False))
    log_density = log_density.replace(
        lambda e: isinstance(e, sp.log) and _gamma_in(e), lambda e: sp.loggamma(*_gamma_in(e))
    )
    shifted = split_off(build.substitute(log_density, {Z: THETA + Z}), Z)[0]
    origin = sp.S.Zero if shifted.has(THETA) or ends != REAL else THETA
    kinks = () if discrete else breakpoints_of(log_density, ends)
    marks = tuple(dict.fromkeys([(THETA, sp.S.One), (origin, sp.S.One)]))
    logged = {term.args[0] for term in log_density.atoms(sp.log) if term.free_symbols == {THETA}}
    positive = tuple(arg.args[0] if isinstance(arg, sp.Abs) else arg for arg in sorted(logged, key=sp.default_sort_key))
    return Likelihood(Law(name, log_density, ends, marks, kinks, origin, discrete=discrete), positive, True)


def _gamma_in(logarithm: sp.log) -> tuple[sp.Expr, ...]:
    """The argument of Γ, if this is log Γ or log|Γ|."""
    inner = logarithm.args[0]
    inner = inner.args[0] if isinstance(inner, sp.Abs) else inner
    return inner.args if isinstance(inner, sp.gamma) else ()


@lru_cache(maxsize=256)
def crossings(expr: sp.Expr) -> tuple[sp.Expr, ...]:
    """The real θ at which `expr` equals the observation DATUM, as far as they have closed forms."""
    if not expr.has(THETA):
        return ()
    if not (slope := expr.diff(THETA)).has(THETA):
        return ((DATUM - expr.xreplace({THETA: sp.S.Zero})) / slope,)
    try:
        return tuple(root for root in guarded(sp.solve, expr - DATUM, THETA, check=False) if not root.has(sp.I))
    except NotImplementedError:
        return ()


def kinks_in_theta(points: tuple[sp.Expr, ...], kernel: sp.Expr) -> tuple[sp.Expr, ...]:
    """Where a function of the observation and θ, with breakpoints in the observation at `points`, has them in θ."""
    if lost := [point for point in points if point.has(THETA) and not crossings(point)]:
        raise CredenceError(f"cannot solve {lost[0]} = x for theta, where the likelihood has a kink; reparametrise")
    own = [node.args[0] for node in kernel.atoms(sp.Abs) if node.free_symbols == {THETA}]
    fixed = [root for arg in own for root in zeros(build.substitute(arg, {THETA: Z}), REAL)]
    return (*(root for point in points for root in crossings(point)), *map(as_exact, fixed))


def require_possible(law: Law, data: Numbers) -> None:
    """Refuse an observation that no θ can produce."""
    x = data.floats()
    low, high = (float(far if end.has(THETA) else end) for end, far in zip(law.support, REAL, strict=True))
    wrong = ~((x >= low) & (x <= high))
    if law.discrete:
        wrong |= np.array([value.denominator != 1 for value in data.rationals(64)], bool)
    if wrong.any():
        at, kind = int(wrong.argmax()), "whole numbers" if law.discrete else "values"
        raise CredenceError(
            f"value {at + 1} of the data (index {at}) is {x[at]:g}, but {law.name} gives {kind} from {low:g} to "
            f"{high:g}; correct it or change the likelihood"
        )


def problem_of(prior: Density, law: Law, data: Any) -> Problem:
    """The posterior of THETA, whose prior is `prior`."""
    values = read_numbers(data)
    require_possible(law, values)
    x = np.unique(values.floats())
    log_likelihood = build.substitute(law.log_density, {Z: DATUM, THETA: Z})
    support = _possible_thetas(law, values, prior.support)
    if len(x) and not np.isfinite(evaluate(log_likelihood, {DATUM: x, Z: float(probes(support)[0])})).all():
        raise CredenceError(f"{law.name} is 0 or infinite at one of the data, such as an exact 0; correct that value")
    kinks = kinks_in_theta(law.breakpoints, law.log_density)
    problem = Problem.general(prior, log_likelihood, DATUM, values, support, breakpoints=kinks)
    return problem.tilted(sp.S.Zero, tuple(_landmarks(law, x, support)))


def _possible_thetas(law: Law, data: Numbers, support: Support) -> Support:
    """The θ for which every observation lies in the support, when that moves with θ."""
    if not len(data) or not any(end.has(THETA) for end in law.support):
        return support
    order = np.argsort(data.rationals(64))
    least, greatest = data.take(order[[0, -1]]).expressions()
    room = tuple(gap for gap in (least - law.support[0], law.support[1] - greatest) if gap.has(THETA))
    try:
        return Likelihood(law, room).parameter_range(support)
    except DensityError:
        raise CredenceError(f"no theta that the prior allows lets {law.name} give all the data; widen it") from None


def _landmarks(law: Law, x: Array, support: Support) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """The θ that put each observation at a centre of the law, or one width from it, and how sharp that is."""
    x = x[np.unique(np.linspace(0, len(x) - 1, min(len(x), _MOST_LANDMARKS)).round().astype(int))]
    for centre, width in law.landmarks:
        for point in [centre] if centre.has(THETA) else [centre - width, centre + width]:
            for root in crossings(point):
                theta = evaluate(root, {DATUM: x})
                with np.errstate(all="ignore"):
                    sharpness = np.abs(evaluate(width / point.diff(THETA), {THETA: theta}))
                usable = (
                    (theta > float(support[0])) & (theta < float(support[1])) & (sharpness > 0) & (sharpness < np.inf)
                )
                yield from zip(map(sp.Rational, theta[usable]), map(sp.Rational, sharpness[usable]), strict=True)


def is_positive(support: Support) -> bool:
    """Whether a parameter is best taken on the log scale."""
    return known_order(support[0], sp.S.Zero) == 0 and support[1] is sp.oo
