"""Reads SciPy's distributions: frozen ones, and the random variables that can be shifted, transformed and mixed.

SciPy has no public way to ask what a frozen or transformed distribution was made from, so this reads attributes that
it keeps private. The tests compare every result with SciPy's own density.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp
from scipy import stats

from credence.densities.base import Density
from credence.densities.families import family
from credence.densities.mixture import mixture
from credence.densities.scipy_stated import ENDS, ScipyLaw
from credence.densities.scipy_table import FORMULAS
from credence.densities.text import short
from credence.densities.transforms import folded, order_statistic, raised
from credence.errors import DensityError
from credence.formulas import build
from credence.formulas.functions import erfc, stated
from credence.formulas.logarithm import log_of
from credence.formulas.parse import exact, parse_formula
from credence.formulas.symbols import Z

_ASK_FOR_FORMULA = 'give its formula as text, such as "1/(1+z^2)"'
# Members of the families with no closed density that do have one: (family, shapes) -> (family, shift, scale).
_CLOSED_MEMBERS = {
    ("levy_stable", (1, 0)): ("cauchy", 0, 1),
    ("levy_stable", (sp.S.Half, 1)): ("levy", 0, 1),
    ("levy_stable", (sp.S.Half, -1)): ("levy_l", 0, 1),
    ("tukeylambda", (0,)): ("logistic", 0, 1),
    ("tukeylambda", (1,)): ("uniform", -1, 2),
    ("tukeylambda", (2,)): ("uniform", -sp.S.Half, 1),
    ("irwinhall", (1,)): ("uniform", 0, 1),
}


def from_scipy(spec: Any) -> Density:
    """The density of a continuous SciPy distribution."""
    if isinstance(spec, type):
        raise DensityError(f"{spec.__name__} is a class of distributions; call it with its parameters")
    if isinstance(spec, stats.rv_continuous):
        if spec.shapes:
            raise DensityError(f"scipy.stats.{spec.name} needs its shapes; write {spec.name}({spec.shapes})")
        return _frozen(spec())
    if isinstance(getattr(spec, "dist", None), stats.rv_continuous):
        return _frozen(spec)
    if not isinstance(spec, stats.Mixture) and "ContinuousDistribution" not in _class_names(spec):
        raise DensityError(f"SciPy's {type(spec).__name__} is not a continuous law of one variable; {_ASK_FOR_FORMULA}")
    _require_one_valid(spec, name := short(str(spec)))
    return replace(_random_variable(spec), name=name)


def _class_names(spec: Any) -> set[str]:
    return {ancestor.__name__ for ancestor in type(spec).__mro__}


def _require_one_valid(spec: Any, name: str) -> None:
    with np.errstate(all="ignore"):
        low, _ = spec.support()
    if np.ndim(low):
        raise DensityError(f"{name} has arrays for parameters; give one distribution, or a list of them")
    if np.isnan(low):
        raise DensityError(f"{name} has a parameter outside the range that SciPy allows; see its documentation")


def _number(value: Any) -> sp.Expr:
    return exact(np.asarray(value)[()])


def _frozen(frozen: Any) -> Density:
    generator = frozen.dist
    listed = [*map(str, frozen.args), *(f"{key}={value}" for key, value in frozen.kwds.items())]
    _require_one_valid(frozen, name := short(f"{generator.name}({', '.join(listed)})"))
    shapes, shift, scale = generator._parse_args(*frozen.args, **frozen.kwds)
    shapes, shift, scale = tuple(map(_number, shapes)), _number(shift), _number(scale)
    if generator.name == "levy_stable" and shapes[0] == 1 and generator.parameterization == "S1":
        shift += 2 * shapes[1] * scale * build.logarithm(scale) / sp.pi
    return replace(_standard(generator, shapes).affine(shift, scale), name=name)


def _standard(generator: Any, shapes: tuple[sp.Expr, ...]) -> Density:
    if isinstance(generator, stats.rv_histogram):
        return _histogram(generator)
    name = generator.name
    if (name not in FORMULAS and name not in ENDS) or type(generator) is not type(getattr(stats, name)):
        raise DensityError(f"{type(generator).__name__} is not one of SciPy's own distributions; {_ASK_FOR_FORMULA}")
    law = _of_family(name, shapes)
    if name == "levy_stable" and generator.parameterization == "S0" and shapes[0] != 1:
        return law.affine(-shapes[1] * sp.tan(sp.pi * shapes[0] / 2))
    return law


def _of_family(name: str, shapes: Sequence[sp.Expr] = ()) -> Density:
    if name == "levy_stable" and shapes[0] == 2:
        return family("normal", 0, sp.sqrt(2))
    if (key := (name, tuple(shapes))) in _CLOSED_MEMBERS:
        closed, shift, scale = _CLOSED_MEMBERS[key]
        return _of_family(closed).affine(shift, scale)
    if name in ENDS:
        if not all(shape.is_finite for shape in shapes):
            raise DensityError(f"{name} is read only with finite shapes; give a large number")
        law = ScipyLaw(name, tuple(shapes))
        return Density(name, stated(law, Z), law.support, sp.S.Zero)
    entry = FORMULAS[name]
    formula, ends = entry(*shapes) if callable(entry) else entry
    names = (getattr(stats, name).shapes or "").replace(",", " ").split()
    values = {"w" if key == "z" else key: shape for key, shape in zip(names, shapes, strict=True)}
    constant, kernel = parse_formula(formula, values).as_independent(Z, as_Add=True)
    low, high = (parse_formula(end, values) for end in ends.split(","))
    return Density(name, kernel, (low, high), -constant)


def _histogram(generator: Any) -> Density:
    edges, heights = [*map(_number, generator._hbins)], [*map(_number, generator._hpdf[1:-1])]
    occupied = [i for i, height in enumerate(heights) if height]
    edges, heights = edges[occupied[0] : occupied[-1] + 2], heights[occupied[0] : occupied[-1] + 1]
    below = [*(sp.Lt(Z, edge, evaluate=False) for edge in edges[1:-1]), sp.true]
    mass = sum(height * (high - low) for height, (low, high) in zip(heights, pairwise(edges), strict=True))
    kernel = build.piecewise(zip(map(log_of, heights), below, strict=True))
    middle = ((edges[0] + edges[-1]) / 2, (edges[-1] - edges[0]) / 2)
    return Density("histogram", kernel, (edges[0], edges[-1]), log_of(mass), known_landmarks=(middle,))


def _random_variable(variable: Any) -> Density:
    match type(variable).__name__:
        case "Normal" | "StandardNormal":
            return family("normal", _number(variable.mu), _number(variable.sigma))
        case "Uniform":
            return family("uniform", _number(variable.a), _number(variable.b))
        case "Logistic":
            return family("logistic")
        case "Mixture":
            parts = zip(map(_number, variable.weights), map(_random_variable, variable.components), strict=True)
            return mixture("mixture", list(parts))
        case "ShiftedScaledDistribution":
            return _random_variable(variable._dist).affine(_number(variable.loc), _number(variable.scale))
        case "TruncatedDistribution":
            return _random_variable(variable._dist).truncated((_number(variable.lb), _number(variable.ub)))
        case "FoldedDistribution":
            return folded(_random_variable(variable._dist))
        case "MonotonicTransformedDistribution":
            return _transformed(_random_variable(variable._dist), variable._g)
        case "OrderStatisticDistribution":
            law = _random_variable(variable._dist)
            return order_statistic(law, *_below_and_above(law), _number(variable.r), _number(variable.n))
    return _made(variable)


def _made(variable: Any) -> Density:
    """A distribution from `make_distribution`, whose density is a method of the distribution that it was made from."""
    methods = (getattr(type(variable), name, None) for name in ("_pdf_formula", "_logpdf_formula"))
    owners = [
        owner for method in methods if isinstance(owner := getattr(method, "__self__", None), stats.rv_continuous)
    ]
    if not owners:
        raise DensityError(f"a distribution defined by Python code has no tail to derive; {_ASK_FOR_FORMULA}")
    names = (owners[0].shapes or "").replace(",", " ").split()
    return _standard(owners[0], tuple(_number(variable._parameters[name]) for name in names))


def _transformed(law: Density, forward: Any) -> Density:
    if forward is np.exp:
        return law.exponentiated()
    if forward is np.log:
        return law.on_log_scale()
    base, exponent = exact(forward(Z)).as_base_exp()  # SciPy's other maps are u**n, 1/u and b**u
    return raised(law, exponent) if base == Z else law.affine(0, log_of(base) * exponent / Z).exponentiated()


def _below_and_above(law: Density) -> tuple[sp.Expr, sp.Expr]:
    """The distribution function and its complement."""
    match law.family:
        case ("normal", (mu, sigma)):
            return erfc((mu - Z) / (sigma * sp.sqrt(2))) / 2, erfc((Z - mu) / (sigma * sp.sqrt(2))) / 2
        case ("uniform", (a, b)):
            return (Z - a) / (b - a), (b - Z) / (b - a)
        case ("logistic", _):
            return 1 / (1 + sp.exp(-Z)), 1 / (1 + sp.exp(Z))
    raise DensityError(f"order statistics are read for Normal, Uniform and Logistic only; {_ASK_FOR_FORMULA}")
