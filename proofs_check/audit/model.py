"""The model and the sample that a certificate describes."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, NamedTuple

import sympy as sp

from credence.budget import checkpoint
from credence.densities import Density, family
from credence.densities.base import family_text
from credence.densities.families import family_name
from credence.errors import DensityError, Undecided
from credence.formulas.build import exponential, substitute
from credence.formulas.symbols import Z
from proofs_check.audit.fields import Reader, brief, items, one_of, record, whole
from proofs_check.findings import Failed, require
from proofs_check.limits import Limits, z

WALL = sp.oo
"""The cost of leaving a support."""

SIDES = {"left": -1, "right": 1}
OUTCOMES = ("rejected", "bounded", "split", "compromise", "followed")
"""From best to worst."""

_TRIAL_VALUES = tuple(map(sp.Rational, ("7/2", "1/3", "101", "3/2", "1/100", "12", "-2", "1", "9/10", "100001")))
_SETTINGS = 3
_PROBES = tuple(map(sp.Rational, ("1/101", "3/2", "101")))


@dataclass(frozen=True)
class Kernel:
    """A log density up to a constant, and where it holds."""

    log: sp.Expr
    support: tuple[sp.Expr, sp.Expr]

    def reaches(self, side: int) -> bool:
        """Whether the support has points on one side of 0."""
        return bool(side * self.support[side > 0] > 0)

    def _at(self, point: sp.Expr) -> sp.Expr:
        return substitute(self.log, {Z: point})

    def far(self, side: int, large: sp.Expr) -> sp.Expr:
        """log f(±large), which is −∞ past the support."""
        return self._at(side * large) if self.support[side > 0].is_infinite else -WALL

    def near(self, side: int, small: sp.Expr) -> sp.Expr:
        """log f(±small), which is −∞ if the support keeps away from that side of 0."""
        touches = self.reaches(side) and side * self.support[side < 0] <= 0
        return self._at(side * small) if touches else -WALL


class Group(NamedTuple):
    """Observations with one role, error density, scale and sign."""

    role: str
    errors: Kernel
    scale: sp.Expr
    sign: int
    size: int


@dataclass(frozen=True)
class Model:
    """A model with a value for every parameter. Without a second parameter, `scale_prior` repeats `prior`."""

    family: str
    prior: Kernel
    scale_prior: Kernel
    groups: tuple[Group, ...]


def read_densities(certificate: Mapping[str, Any]) -> dict[str, Density]:
    """Every density, by its path."""
    fields = [(certificate[name], name) for name in ("prior", "scale_prior") if name in certificate]
    densities = {}
    for value, path in [*fields, *items(certificate["likelihoods"], "likelihoods")]:
        checkpoint()
        try:
            densities[path] = Density.from_json(value)
        except DensityError as error:
            raise Failed(f"{path} is not a density: {error}") from None
        used = {str(symbol) for symbol in _symbols(densities[path])}
        require(used == set(value["parameters"]), f"{path}.parameters does not list its parameters")
        require(not any(rule.is_Symbol for rule in densities[path].assumptions), f"{path} assumes a bare name")
    return densities


def _symbols(density: Density) -> frozenset[sp.Symbol]:
    return density.parameters.union(*(rule.free_symbols for rule in density.assumptions))


def describe(density: Density) -> str:
    """The density that was audited. Its name is only a label, so this gives its family, or else its kernel."""
    return family_text(*density.family) if density.family else f"∝ {brief(exponential(density.log_kernel))}"


def settings(densities: Mapping[str, Density]) -> list[tuple[dict[str, sp.Expr], dict[str, Density]]]:
    """A few admissible values of the symbolic parameters, each with the densities that they give."""
    names = sorted({str(symbol) for density in densities.values() for symbol in _symbols(density)})

    def admissible() -> Iterator[tuple[dict[str, sp.Expr], dict[str, Density]]]:
        for chosen in product(_TRIAL_VALUES, repeat=len(names)):
            checkpoint()
            values = dict(zip(names, chosen, strict=True))
            try:
                yield values, {path: _fixed(density, values) for path, density in densities.items()}
            except DensityError:
                continue

    if found := list(islice(admissible(), _SETTINGS)):
        return found
    raise Undecided(f"found no admissible value of {', '.join(names)} to try; fix them with .subs()")


def _fixed(density: Density, values: Mapping[str, sp.Expr]) -> Density:
    own = {str(symbol): values[str(symbol)] for symbol in _symbols(density)}
    return density.subs(**own) if own else density


def read_model(certificate: Mapping[str, Any], densities: Mapping[str, Density], reader: Reader) -> Model:
    """The model, after checking that its groups add up to its counts."""
    kernels = {path: Kernel(density.log_kernel, density.support) for path, density in densities.items()}
    errors = [kernel for path, kernel in kernels.items() if path.startswith("likelihoods")]
    for path, kernel in kernels.items():
        _require_density(kernel, path, reader.limits)
        _require_family(densities[path], path, reader.limits)
    kind = certificate["family"]
    groups = tuple(_group(*entry, kind == "scale", errors, reader) for entry in items(certificate["groups"], "groups"))
    n, left, right = (whole(certificate[name], name) for name in ("n", "left", "right"))
    for name, stated, roles in [("left", left, {"left"}), ("right", right, {"right"}), ("n", n, {"bulk", *SIDES})]:
        counted = sum(group.size for group in groups if group.role in roles)
        require(counted == stated, f"{name} is {stated}, but the groups count {counted}")
    require(left + right, "there are no outliers")
    used: Counter[Kernel] = Counter()
    for group in groups:
        used[group.errors] += group.size
    require(len(errors) == 1 or used == Counter(errors), "the groups do not use each of the likelihoods once")
    return Model(kind, kernels["prior"], kernels.get("scale_prior", kernels["prior"]), groups)


def _require_density(kernel: Kernel, path: str, limits: Limits) -> None:
    """The support is an interval. Errors have integrable tails; a prior need not."""
    low, high = kernel.support
    require(low.is_number and high.is_number and limits.order(low, high) < 0, f"{path}.support is not an interval")
    for side in SIDES.values() if path.startswith("likelihoods") else ():
        tail = kernel.far(side, z)
        require(tail == -WALL or limits.integrable(-tail), f"{path} is not integrable")


def _require_family(density: Density, path: str, limits: Limits) -> None:
    """A density that names a family has that family's support, and its values near and far."""
    if density.family is None:
        return
    name, arguments = density.family
    require(family_name(name) == name, f"{path}.family names no family")
    try:
        member = family(name, *arguments)
    except DensityError as error:
        raise Failed(f"{path}.family is not a density: {error}") from None
    low, high = density.support
    gap = density.log_kernel - member.log_kernel
    if density.log_normaliser is not None:
        require(member.log_normaliser is not None, f"{path}.log_normaliser should be null")
        gap -= density.log_normaliser - member.log_normaliser
    same = name == "flat" or not any(map(limits.order, density.support, member.support))
    same = same and not any(limits.sign(substitute(gap, {Z: _inside(low, high, step)})) for step in _PROBES)
    require(same, f"{path} is not {describe(density)}, the family that it names")


def _inside(low: sp.Expr, high: sp.Expr, step: sp.Expr) -> sp.Expr:
    """Maps (0, ∞) onto an interval."""
    if low.is_infinite:
        return step - 1 / step if high.is_infinite else high - step
    return low + step if high.is_infinite else (low + step * high) / (1 + step)


def _group(value: Any, path: str, signed: bool, errors: list[Kernel], reader: Reader) -> Group:
    fields = record(value, path, {"role", "likelihood", "scale", "sign", "count"})
    index = whole(fields["likelihood"], f"{path}.likelihood")
    require(index < len(errors), f"{path}.likelihood names no likelihood")
    scale = reader.constant(fields["scale"], f"{path}.scale")
    require(not scale.is_infinite and reader.limits.sign(scale) > 0, f"{path}.scale must be positive")
    signs = [sign for sign in (1, -1) if errors[index].reaches(sign)] if signed else [1]
    signs += [0] * (signed and fields["role"] == "bulk")
    return Group(
        one_of(fields["role"], f"{path}.role", "bulk", *SIDES),
        errors[index],
        scale,
        one_of(fields["sign"], f"{path}.sign", *signs),
        whole(fields["count"], f"{path}.count", 1),
    )
