"""A density: its log kernel, its support, and what follows from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import sympy as sp

from credence.asymptotics import assuming
from credence.budget import time_budget
from credence.densities.constants import (
    REAL,
    Support,
    by_value,
    compare,
    condition,
    decided,
    is_infinite,
    known_order,
    require,
)
from credence.densities.ends import first_divergence, poles_of
from credence.densities.singularities import breakpoints_of
from credence.display import Displayed, Summary
from credence.errors import DensityError
from credence.formulas import build
from credence.formulas.enclosure import domain_of
from credence.formulas.logarithm import log_of, open_logarithms
from credence.formulas.parse import exact
from credence.formulas.pieces import restricted
from credence.formulas.printing import brief_text
from credence.formulas.symbols import Z

if TYPE_CHECKING:
    from credence.quadrature.distribution import Distribution

Landmark = tuple[sp.Expr, sp.Expr]


@dataclass(frozen=True, repr=False)
class Density(Displayed):
    """A density on an interval: log f = `log_kernel` - `log_normaliser` inside `support`. Make one with `density`.

    `log_normaliser` is None when only quadrature knows it. `assumptions` are the conditions that the symbolic
    parameters are taken to meet. `family` is the name and the arguments of a named family.

    >>> from credence.densities import density
    >>> f = density("student_t(nu, 0, 2)").subs(nu=3)
    >>> f.log_kernel, f.support
    (-2*log(z**2/12 + 1), (-oo, oo))
    """

    name: str
    log_kernel: sp.Expr
    support: Support = REAL
    log_normaliser: sp.Expr | None = None
    assumptions: tuple[sp.Basic, ...] = ()
    family: tuple[str, tuple[sp.Expr, ...]] | None = None
    # What the maker already knows. Each is worked out on demand when it is None.
    known_proper: bool | None = field(default=True, compare=False)
    known_landmarks: tuple[Landmark, ...] | None = field(default=None, compare=False)
    known_logarithm: "Density | None" = field(default=None, compare=False)

    @property
    def parameters(self) -> frozenset[sp.Symbol]:
        """The symbolic parameters."""
        parts = (self.log_kernel, *self.support, self.log_normaliser or sp.S.Zero)
        return frozenset().union(*(part.free_symbols for part in parts)) - {Z}

    @property
    def proper(self) -> bool:
        """Whether the kernel has a finite integral."""
        if self.known_proper is not None:
            return self.known_proper
        with time_budget(), assuming(self.assumptions):
            return first_divergence(self.log_kernel, self.support) is None

    @property
    def breakpoints(self) -> tuple[sp.Expr, ...]:
        """The interior points where the log kernel may not be analytic: kinks, cusps, jumps, poles and zeros.

        A point with no closed form is a rational within 10⁻¹⁰⁰ of it. Of an endless series, the nearest are listed.
        """
        with time_budget(), assuming(self.assumptions):
            return breakpoints_of(self.log_kernel, self.support)

    @property
    def poles(self) -> tuple[sp.Expr, ...]:
        """The finite points, ends included, at which the density is unbounded."""
        with time_budget(), assuming(self.assumptions):
            return poles_of(self.log_kernel, self.support)

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        """(centre, width) of each mode or component, roughly."""
        if self.known_landmarks is not None:
            return self.known_landmarks
        from credence.densities.landmarks import landmarks_of

        self.require_numbers()
        with time_budget():
            return landmarks_of(self.log_kernel, self.support)

    def require_numbers(self) -> None:
        """Refuse numerical work while a parameter is symbolic."""
        if names := sorted(map(str, self.parameters)):
            raise DensityError(f"{self.name} has symbolic parameters; give values first, as in .subs({names[0]}=3)")

    def subs(self, **values: object) -> "Density":
        """The density with values for some of its parameters."""
        symbols = {str(symbol): symbol for symbol in self.parameters.union(*(c.free_symbols for c in self.assumptions))}
        if unknown := sorted(values.keys() - symbols.keys()):
            known = ", ".join(sorted(symbols)) or "none"
            raise DensityError(f"{self.name} has no parameter {unknown[0]!r}; its parameters are: {known}")
        given = {symbols[name]: exact(value) for name, value in values.items()}
        for symbol, value in given.items():
            if not value.is_real:
                raise DensityError(f"{symbol} must be a finite real number, not {brief_text(value)}")
            if symbol.is_positive:
                require(
                    condition(sp.Gt, value), f"the parameter {symbol} is positive, so it cannot be {brief_text(value)}"
                )
        with time_budget():
            return self._substituted(given) if given else self

    def _substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Density":
        def put(expr: Any) -> Any:
            if isinstance(expr, tuple):
                return tuple(map(put, expr))
            return build.substitute(expr, values) if isinstance(expr, sp.Basic) else expr

        listed = ", ".join(f"{symbol} = {brief_text(value)}" for symbol, value in values.items())
        assumptions = tuple(
            left
            for statement in self.assumptions
            for left in require(
                decided(put(statement)), f"{self.name} needs {brief_text(statement)}, which fails for {listed}"
            )
        )
        family, support = put(self.family), put(self.support)
        return Density(
            name=family_text(*family) if family else f"{self.name} with {listed}",
            log_kernel=restricted(put(self.log_kernel), domain_of(*support)),
            support=support,
            log_normaliser=put(self.log_normaliser),
            assumptions=assumptions,
            family=family,
            known_proper=self.known_proper,
            known_landmarks=put(self.known_landmarks),
            known_logarithm=self.known_logarithm and self.known_logarithm._substituted(values),
        )

    def _derived(self, name: str, log_kernel: sp.Expr, support: Support, **changes: Any) -> "Density":
        changes = {"family": None, "known_landmarks": None, "known_logarithm": None} | changes
        return replace(self, name=name, log_kernel=log_kernel, support=support, **changes)

    def affine(self, shift: object = 0, scale: object = 1) -> "Density":
        """The law of shift + scale·Z. The scale may be negative."""
        offset, factor = exact(shift), exact(scale)
        if offset == 0 and factor == 1:
            return self
        with assuming(self.assumptions):
            if is_infinite(offset) or is_infinite(factor) or not (sign := compare(factor, sp.S.Zero)):
                raise DensityError(
                    f"a shift and a scale are finite and the scale is not 0, unlike {brief_text((offset, factor))}"
                )
        low, high = (sign * end if is_infinite(end) else offset + factor * end for end in self.support[::sign])
        width, marks, logarithm = sign * factor, self.known_landmarks, self.known_logarithm
        scaled = self.name if factor == 1 else f"({brief_text(factor)})*({self.name})"
        return self._derived(
            scaled if offset == 0 else f"{brief_text(offset)} + {scaled}",
            build.substitute(self.log_kernel, {Z: (Z - offset) / factor}),
            (low, high),
            log_normaliser=None if self.log_normaliser is None else self.log_normaliser + log_of(width),
            known_landmarks=marks and tuple((offset + factor * centre, width * size) for centre, size in marks),
            known_logarithm=logarithm and _rescaled(logarithm, width) if offset == 0 and sign > 0 else None,
        )

    def on_log_scale(self, sign: int = 1) -> "Density":
        """The density of u = log|Z| on the half-line where Z has this sign. Its kernel is u + log f(sign·e^u)."""
        if sign > 0 and self.known_logarithm:
            return self.known_logarithm
        if sign < 0:
            return replace(self.affine(0, -1).on_log_scale(), name=f"log(-({self.name}))")
        with assuming(self.assumptions):
            if compare(self.support[1], sp.S.Zero) <= 0:
                raise DensityError(f"{self.name} has no mass above 0, so it has no log scale there")
            reaches_zero = compare(self.support[0], sp.S.Zero) <= 0
        low, high = self.support
        support = (-sp.oo if reaches_zero else log_of(low), high if is_infinite(high) else log_of(high))
        kernel = restricted(self.log_kernel, domain_of(sp.S.Zero if reaches_zero else low, high))
        marks = self.known_landmarks
        return self._derived(
            f"log({self.name})",
            Z + open_logarithms(build.substitute(kernel, {Z: sp.exp(Z)}), domain_of(*support)),
            support,
            known_proper=self.known_proper or None,
            known_landmarks=marks and _within(tuple(map(_landmark_of_logarithm, marks)), support),
        )

    def exponentiated(self) -> "Density":
        """The law of e^Z, which `on_log_scale` maps back."""
        marks = self.known_landmarks
        return self._derived(
            f"exp({self.name})",
            build.substitute(self.log_kernel, {Z: sp.log(Z)}) - sp.log(Z),
            (build.exponential(self.support[0]), build.exponential(self.support[1])),
            known_landmarks=marks and tuple(map(_landmark_of_exponential, marks)),
            known_logarithm=self,
        )

    def truncated(self, support: Support) -> "Density":
        """The law given that Z lies in an interval."""
        with assuming(self.assumptions):
            low, high = max(self.support[0], support[0], key=by_value), min(self.support[1], support[1], key=by_value)
            if compare(low, high) >= 0:
                raise DensityError(f"{self.name} has no mass on {brief_text(support)}; widen the support")
        if (low, high) == self.support:
            return self
        halved = self.log_normaliser is not None and 0 in (low, high) and self._is_halved_by((low, high))
        return self._derived(
            f"{self.name} on ({brief_text(low)}, {brief_text(high)})",
            restricted(self.log_kernel, domain_of(low, high)),
            (low, high),
            log_normaliser=self.log_normaliser - sp.log(2) if halved else None,
            known_proper=self.known_proper or None,
            known_landmarks=self.known_landmarks and _within(self.known_landmarks, (low, high)),
        )

    def _is_halved_by(self, half: Support) -> bool:
        end = half[0] + half[1]
        return {end, -end} == set(self.support) and build.substitute(self.log_kernel, {Z: -Z}) == self.log_kernel

    def to_json(self) -> dict[str, Any]:
        """The density as text that `from_json` reads back."""
        from credence.densities.serial import to_json

        return to_json(self)

    @staticmethod
    def from_json(record: Mapping[str, Any]) -> "Density":
        """The density that `to_json` described. Nothing in the record is executed."""
        from credence.densities.serial import from_json

        return from_json(record)

    def distribution(self, digits: int | None = None) -> "Distribution":
        """The normalised law by quadrature, with its moments and quantiles: in doubles, or to `digits` digits."""
        from credence.densities.numbers import distribution_of

        return distribution_of(self, digits)

    def log_constant(self, digits: int | None = None) -> Any:
        """The value of the log normaliser, whether or not it has a closed form."""
        from credence.densities.numbers import log_constant

        return log_constant(self, digits)

    def logpdf(self, z: Any) -> Any:
        """The log of the normalised density, right however far out `z` is. For an improper one, the log kernel."""
        from credence.densities.numbers import logpdf

        return logpdf(self, z)

    def pdf(self, z: Any) -> Any:
        """The normalised density. For an improper one, the kernel."""
        from credence.densities.numbers import pdf

        return pdf(self, z)

    def cdf(self, z: Any) -> Any:
        """The probability below `z`."""
        return self.distribution().cdf(z)

    def sf(self, z: Any) -> Any:
        """The probability above `z`."""
        return self.distribution().sf(z)

    def ppf(self, q: Any) -> Any:
        """The point with probability `q` below it."""
        return self.distribution().ppf(q)

    def rvs(self, size: Any = None, rng: Any = None) -> Any:
        """Random draws; `rng` is a seed or a NumPy generator."""
        return self.distribution().rvs(size, rng)

    def __str__(self) -> str:
        return self.name

    def summary(self) -> Summary:
        rows = [("log kernel", self.log_kernel), ("support", sp.Tuple(*self.support))]
        rows += [("assuming", statement) for statement in self.assumptions]
        return Summary(f"Density {self.name}", rows)


def family_text(name: str, arguments: tuple[sp.Expr, ...]) -> str:
    """A family as one would type it."""
    return f"{name}({', '.join(map(brief_text, arguments))})" if arguments else name


def _rescaled(logarithm: Density, scale: sp.Expr) -> Density:
    """The log-scale density after Z is multiplied by `scale`, with the normaliser that the product has."""
    moved = logarithm.affine(shift := log_of(scale))
    normaliser = None if moved.log_normaliser is None else moved.log_normaliser + shift
    return replace(moved, log_kernel=moved.log_kernel + shift, log_normaliser=normaliser)


def _landmark_of_exponential(landmark: Landmark) -> Landmark:
    centre = build.exponential(landmark[0])
    return centre, centre * (landmark[1] if known_order(landmark[1], sp.S.One) == -1 else 1)


def _landmark_of_logarithm(landmark: Landmark) -> Landmark:
    centre, width = landmark
    if known_order(centre, width) in (0, 1):
        return log_of(centre), width / centre
    return log_of(width), sp.S.One


def _within(landmarks: tuple[Landmark, ...], support: Support) -> tuple[Landmark, ...] | None:
    """The landmarks, unless one lies outside: the mass then piles up at an end, on a scale that must be found."""
    outside = any(known_order(c, support[0]) == -1 or known_order(c, support[1]) == 1 for c, _ in landmarks)
    return None if outside else landmarks
