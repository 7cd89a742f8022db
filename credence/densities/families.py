"""The named families. Each is one formula for its standard member; `mu` and `sigma` shift and scale it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import sympy as sp

from credence.asymptotics import assuming
from credence.densities.base import Density, family_text
from credence.densities.constants import POSITIVE, REAL, UNIT, Support, condition, is_infinite, known_order, require
from credence.densities.power_family import gep_conditions, gep_kernel, gep_log_normaliser
from credence.errors import DensityError
from credence.formulas.build import exponential, log_beta, log_gamma, logarithm, piecewise, power
from credence.formulas.functions import erfc
from credence.formulas.parse import exact
from credence.formulas.printing import brief_text
from credence.formulas.symbols import Z

Requirements = Iterable[tuple[sp.Basic, str]]

_HALF, _ONE, _ZERO = sp.S.Half, sp.S.One, sp.S.Zero


def _standard(
    kernel: sp.Expr, normaliser: sp.Expr | None, support: Support = REAL, centre: sp.Expr = _ZERO, width: sp.Expr = _ONE
) -> Density:
    return Density("", kernel, support, normaliser, known_landmarks=((centre, width),))


def _log_root_two_pi() -> sp.Expr:
    return (sp.log(2) + sp.log(sp.pi)) / 2


def _normal() -> Density:
    return _standard(-(Z**2) / 2, _log_root_two_pi())


def _student_t(nu: sp.Expr) -> Density:
    normaliser = log_gamma(nu / 2) - log_gamma((nu + 1) / 2) + (logarithm(nu) + sp.log(sp.pi)) / 2
    return _standard(-(nu + 1) / 2 * logarithm(1 + Z**2 / nu), normaliser)


def _cauchy() -> Density:
    return _standard(-logarithm(1 + Z**2), sp.log(sp.pi))


def _laplace() -> Density:
    return _standard(-abs(Z), sp.log(2))


def _logistic() -> Density:
    return _standard(-Z - 2 * logarithm(1 + sp.exp(-Z)), _ZERO)


def _gumbel() -> Density:
    return _standard(-Z - sp.exp(-Z), _ZERO)


def _skew_normal(alpha: sp.Expr) -> Density:
    law = _standard(-(Z**2) / 2 + logarithm(erfc(-alpha * Z / sp.sqrt(2))), _log_root_two_pi())
    if known_order(alpha**2, sp.Integer(9)) != 1:
        return law
    return replace(law, known_landmarks=((_ZERO, _ONE), (_ZERO, 1 / abs(alpha))))


def _exp_power(beta: sp.Expr) -> Density:
    return _standard(-power(abs(Z), beta), sp.log(2) + log_gamma(1 + 1 / beta))


def _huber(k: sp.Expr) -> Density:
    kernel = piecewise([(-(Z**2) / 2, sp.Le(abs(Z), k, evaluate=False)), (k**2 / 2 - k * abs(Z), sp.true)])
    return _standard(kernel, logarithm(sp.sqrt(2 * sp.pi) * sp.erf(k / sp.sqrt(2)) + 2 * exponential(-(k**2) / 2) / k))


def _slash() -> Density:
    return _standard(logarithm(1 - sp.exp(-(Z**2) / 2)) - 2 * logarithm(abs(Z)), _log_root_two_pi())


def _horseshoe() -> Density:
    return _standard(Z**2 / 2 + logarithm(sp.expint(1, Z**2 / 2)), (sp.log(2) + 3 * sp.log(sp.pi)) / 2)


def _lptn(rho: sp.Expr) -> Density:
    tau = sp.sqrt(2) * sp.erfinv(rho)
    index = sp.sqrt(2 / sp.pi) * exponential(-(tau**2) / 2) * tau * logarithm(tau) / (1 - rho)
    size = logarithm(abs(Z))
    tail = -(tau**2) / 2 + logarithm(tau) - size + (index + 1) * (logarithm(logarithm(tau)) - logarithm(size))
    kernel = piecewise([(-(Z**2) / 2, sp.Le(abs(Z), tau, evaluate=False)), (tail, sp.true)])
    return _standard(kernel, _log_root_two_pi())


def _lptn_conditions(rho: sp.Expr) -> Requirements:
    advice = "rho between 0.6827 and 1, so that the normal part reaches past 1"
    return [(condition(sp.Lt, rho, 1), advice), (condition(sp.Gt, rho, sp.erf(sp.sqrt(_HALF))), advice)]


def _gep(*shape: sp.Expr) -> Density:
    gamma, delta, *_, z0 = shape
    is_power = known_order(z0, _ZERO) == 0
    width = power(delta, -1 / gamma) if is_power else z0
    return _standard(gep_kernel(*shape), gep_log_normaliser(*shape), width=width)


def _uniform(a: sp.Expr, b: sp.Expr) -> Density:
    return _standard(_ZERO, logarithm(b - a), (a, b), (a + b) / 2, (b - a) / 2)


def _flat() -> Density:
    return Density("", _ZERO, known_proper=False, known_landmarks=())


def _gamma(shape: sp.Expr, rate: sp.Expr) -> Density:
    law = _standard((shape - 1) * sp.log(Z) - Z, log_gamma(shape), POSITIVE, shape, power(shape, _HALF))
    return law.affine(0, 1 / rate)


def _inv_gamma(shape: sp.Expr, scale: sp.Expr) -> Density:
    mode = 1 / (shape + 1)
    law = _standard(-(shape + 1) * sp.log(Z) - 1 / Z, log_gamma(shape), POSITIVE, mode, power(mode, 3 * _HALF))
    return law.affine(0, scale)


def _weibull(shape: sp.Expr, scale: sp.Expr) -> Density:
    law = _standard((shape - 1) * sp.log(Z) - power(Z, shape), -logarithm(shape), POSITIVE, _ONE, 1 / (1 + shape))
    return law.affine(0, scale)


def _frechet(shape: sp.Expr, scale: sp.Expr) -> Density:
    law = _standard(-(shape + 1) * sp.log(Z) - power(Z, -shape), -logarithm(shape), POSITIVE, _ONE, 1 / (1 + shape))
    return law.affine(0, scale)


def _pareto(y_min: sp.Expr, alpha: sp.Expr) -> Density:
    return _standard(-(alpha + 1) * sp.log(Z), -logarithm(alpha), (_ONE, sp.oo), _ONE, 1 / (1 + alpha)).affine(0, y_min)


def _beta(a: sp.Expr, b: sp.Expr) -> Density:
    kernel, spread = (a - 1) * sp.log(Z) + (b - 1) * logarithm(1 - Z), power(a * b / (a + b + 1), _HALF) / (a + b)
    return _standard(kernel, log_beta(a, b), UNIT, a / (a + b), spread)


def _half(law: Density) -> Density:
    return law.truncated(POSITIVE)


@dataclass(frozen=True)
class Family:
    """`signature` lists the parameters with their defaults. All are positive but `mu` and those in `signed`."""

    signature: str
    standard: Callable[..., Density]
    signed: tuple[str, ...] = ()
    conditions: Callable[..., Requirements] = lambda *_: ()
    finish: Callable[[Density], Density] = lambda law: law

    @property
    def defaults(self) -> dict[str, str]:
        """The text of each parameter's default, which is empty if it has none."""
        return {name: default for name, _, default in (part.partition("=") for part in self.signature.split())}


_PLACED = "mu=0 sigma=1"
_GEP_SHAPE = ("gamma", "delta", "alpha", "beta", "z0")

FAMILIES = {
    "normal": Family(_PLACED, _normal),
    "student_t": Family(f"nu {_PLACED}", _student_t),
    "cauchy": Family(_PLACED, _cauchy),
    "laplace": Family(_PLACED, _laplace),
    "logistic": Family(_PLACED, _logistic),
    "gumbel": Family(_PLACED, _gumbel),
    "skew_normal": Family(f"{_PLACED} alpha", _skew_normal, signed=("alpha",)),
    "exp_power": Family(f"beta {_PLACED}", _exp_power),
    "huber": Family(f"k=1.345 {_PLACED}", _huber),
    "slash": Family(_PLACED, _slash),
    "horseshoe": Family(_PLACED, _horseshoe),
    "lptn": Family(f"rho=0.95 {_PLACED}", _lptn, conditions=_lptn_conditions),
    "gep": Family(f"{' '.join(_GEP_SHAPE)} {_PLACED}", _gep, _GEP_SHAPE, gep_conditions),
    "uniform": Family("a b", _uniform, ("a", "b"), lambda a, b: [(condition(sp.Lt, a, b), "a below b")]),
    "flat": Family("", _flat),
    "half_normal": Family("sigma=1", _normal, finish=_half),
    "half_cauchy": Family("sigma=1", _cauchy, finish=_half),
    "half_student_t": Family("nu sigma=1", _student_t, finish=_half),
    "exponential": Family("rate=1", lambda rate: _gamma(_ONE, rate)),
    "gamma": Family("shape rate", _gamma),
    "chi_square": Family("nu", lambda nu: _gamma(nu / 2, _HALF)),
    "inv_gamma": Family("shape scale", _inv_gamma),
    "weibull": Family("shape scale=1", _weibull),
    "frechet": Family("shape scale=1", _frechet),
    "pareto": Family("y_min alpha", _pareto),
    "beta": Family("a b", _beta),
}
_LOG_FAMILIES = {"lognormal": "normal"} | {f"log_{n}": n for n in ("student_t", "cauchy", "laplace", "lptn", "gep")}
FAMILIES |= {name: replace(FAMILIES[line], finish=Density.exponentiated) for name, line in _LOG_FAMILIES.items()}

_OTHER_NAMES = {
    "gaussian": "normal", "t": "student_t", "student": "student_t", "doubleexponential": "laplace",
    "halft": "half_student_t", "logt": "log_student_t", "inversegamma": "inv_gamma", "chisquared": "chi_square",
}  # fmt: skip
_BY_KEY = {name.replace("_", ""): name for name in FAMILIES} | _OTHER_NAMES
# What Stan, SciPy and the usual notation call a parameter, tried in turn among those that a family has.
_OTHER_KEYWORDS = {
    "loc": ("mu",), "location": ("mu",), "xi": ("mu",), "df": ("nu",), "scale": ("sigma",), "omega": ("sigma",),
    "sd": ("sigma",), "sigma": ("scale",), "alpha": ("shape", "a"), "beta": ("rate", "scale", "b", "sigma"),
    "lambda": ("rate",), "μ": ("mu",), "σ": ("sigma",), "ν": ("nu",), "ρ": ("rho",),
}  # fmt: skip


def family_name(spelling: str) -> str | None:
    """The family that a name means, whatever its letter case and underscores."""
    return _BY_KEY.get(spelling.lower().replace("_", ""))


def usage(name: str) -> str:
    """How the family is called, as in `student_t(nu, mu=0, sigma=1)`."""
    return f"{name}({', '.join(FAMILIES[name].signature.split())})"


def slots(name: str, count: int, keywords: Sequence[str]) -> list[str]:
    """The parameter that each argument fills: `count` by position, then the keywords."""
    parameters = list(FAMILIES[name].defaults)
    if count > len(parameters):
        raise DensityError(f"{name} takes at most {len(parameters)} parameters, not {count}; write {usage(name)}")
    filled = parameters[:count]
    for keyword in keywords:
        meanings = [n for n in (keyword.lower(), *_OTHER_KEYWORDS.get(keyword.lower(), ())) if n in parameters]
        if not meanings or meanings[0] in filled:
            fault = "is given {} twice" if meanings else "has no parameter {}"
            raise DensityError(f"{name} {fault.format(keyword[:40])}; write {usage(name)}")
        filled.append(meanings[0])
    return filled


def is_location(name: str, slot: str) -> bool:
    """Whether the parameter is a position on the line."""
    return slot == "mu" or name == "uniform"


def family(name: str, /, *arguments: object, **keywords: object) -> Density:
    """A member of a named family, from numbers, numeric text or SymPy expressions.

    >>> family("student_t", 3, sigma=0.5).name
    'student_t(3, 0, 1/2)'
    """
    given = zip(slots(name, len(arguments), list(keywords)), (*arguments, *keywords.values()), strict=True)
    values = _completed(name, {slot: exact(value) for slot, value in given})
    table = FAMILIES[name]
    shape = [value for slot, value in values.items() if slot not in ("mu", "sigma")]
    assumptions = _assumptions(name, values, shape)
    with assuming(assumptions):
        law = replace(table.standard(*shape), assumptions=assumptions)
        law = law.affine(values.get("mu", _ZERO), values.get("sigma", _ONE))
        return _named(table.finish(_named(law, _LOG_FAMILIES.get(name, name), values)), name, values)


def _named(law: Density, name: str, values: Mapping[str, sp.Expr]) -> Density:
    arguments = tuple(values.values())
    return replace(law, name=family_text(name, arguments), family=(name, arguments))


def _completed(name: str, given: Mapping[str, sp.Expr]) -> dict[str, sp.Expr]:
    values = {}
    for slot, default in FAMILIES[name].defaults.items():
        if slot not in given and not default:
            raise DensityError(f"{name} needs a value for {slot}; write {usage(name)}")
        values[slot] = value = given[slot] if slot in given else sp.Rational(default)
        if is_infinite(value) or value.has(sp.I, sp.nan, sp.zoo) or (value.is_number and not value.is_real):
            raise DensityError(f"{slot} of {name} must be a finite real number, not {brief_text(value)}")
    return values


def _assumptions(name: str, values: Mapping[str, sp.Expr], shape: list[sp.Expr]) -> tuple[sp.Basic, ...]:
    table = FAMILIES[name]
    found: list[sp.Basic] = []
    for slot, value in values.items():
        if slot != "mu" and slot not in table.signed and (statement := condition(sp.Gt, value)) is not sp.true:
            found += require(
                statement, f"{slot} of {name} must be positive, not {brief_text(value)}; write {usage(name)}"
            )
    for statement, needed in table.conditions(*shape):
        if statement is not sp.true:
            found += require(statement, f"{family_text(name, tuple(values.values()))} needs {needed}")
    return tuple(dict.fromkeys(found))
