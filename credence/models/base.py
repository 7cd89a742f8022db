"""The methods that the three families share. Each hands the model's specification to one engine.

Engines are imported where they are used, so that a verdict alone does not pay for loading the numerics.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from credence import verdicts
from credence.densities import Density, density
from credence.densities.specification import Specification
from credence.display import Displayed, Summary
from credence.errors import CredenceError

if TYPE_CHECKING:
    from sympy import Basic

    from credence.analysis.confirmation import Confirmation
    from credence.analysis.diagnose import Diagnosis
    from credence.analysis.influence import Influence

Outliers = int | Sequence[int]
"""A count, or positions among the observations."""

Numbers = Any
"""Numbers or numeric text, in a list, an array or a Series."""

_EQUATIONS = {"location": "x = θ + z", "scale": "x = σ·z", "location-scale": "x = μ + σ·z"}


def error_densities(likelihood: object, **options: Any) -> tuple[Density, ...]:
    """One density for all observations, or one for each if `likelihood` is a list."""
    specs = likelihood if isinstance(likelihood, list | tuple) else [likelihood]
    if not specs or likelihood is None:
        raise CredenceError('the model has no likelihood; give one, such as likelihood="student_t(3)"')
    return tuple(density(spec, **options) for spec in specs)


@dataclass(frozen=True, repr=False)
class OutlierModel(Displayed):
    """A prior and a likelihood whose response to outliers can be decided and measured."""

    spec: Specification

    def check(
        self, n: int, left: Outliers = 0, right: Outliers = 0, scales: Numbers = None, budget: float | None = None
    ) -> verdicts.Verdict:
        """What happens to the posterior as `left` and `right` of the `n` observations move far away."""
        return verdicts.decide(self.spec, n, left, right, scales, budget)

    def breakdown(self, n: int, scales: Numbers = None, budget: float | None = None) -> int:
        """The most outliers among `n` that are rejected, whichever observations and sides they are."""
        return verdicts.breakdown(self.spec, n, scales, budget)

    def requires(
        self, n: int, left: Outliers = 0, right: Outliers = 0, scales: Numbers = None, budget: float | None = None
    ) -> Basic:
        """The condition on the symbolic parameters under which the outliers are rejected."""
        return verdicts.requires(self.spec, n, left, right, scales, budget)

    def limit(
        self,
        data: Numbers = None,
        left: Outliers = 0,
        right: Outliers = 0,
        *,
        bulk: Numbers = None,
        scales: Numbers = None,
        digits: int | None = None,
    ) -> Any:
        """The law that the posterior tends to as the outliers leave."""
        from credence.analysis.limit import limit

        return limit(self.spec, data, left, right, bulk=bulk, scales=scales, digits=digits)

    def confirm(
        self,
        data: Numbers = None,
        left: Outliers = 0,
        right: Outliers = 0,
        *,
        bulk: Numbers = None,
        scales: Numbers = None,
        digits: int | None = None,
        verdict: verdicts.Verdict | None = None,
        seed: int = 0,
    ) -> Confirmation:
        """Test the verdict (or the one given) by quadrature and Monte Carlo, with the outliers ever farther out."""
        from credence.analysis.confirm import confirm

        return confirm(
            self.spec, data, left, right, bulk=bulk, scales=scales, digits=digits, verdict=verdict, seed=seed
        )

    def monte_carlo(
        self,
        data: Numbers,
        draws: int = 10_000,
        seed: int = 0,
        method: str = "auto",
        proposal: object = None,
        scales: Numbers = None,
    ) -> Any:
        """The posterior by importance sampling, which shares no result with the quadrature."""
        from credence.montecarlo import monte_carlo

        return monte_carlo(self._problem(data, scales), draws, seed, method, proposal)

    def influence(
        self, data: Numbers, count: int = 1, side: str = "right", scales: Numbers = None, points: int = 200
    ) -> Influence:
        """How the estimate moves when `count` more observations join `data`, ever farther out on `side`.

        `scales` and a list of likelihoods cover the data first and then the new observations.
        """
        from credence.analysis.influence import influence

        return influence(self.spec, data, count, side, scales, points)

    def diagnose(self, data: Numbers, scales: Numbers = None) -> Diagnosis:
        """How much each observation moves the estimate, and whether the model is discounting it."""
        from credence.analysis.diagnose import diagnose

        return diagnose(self.spec, data, scales)

    def subs(self, **values: object) -> Self:
        """The model with some symbolic parameters fixed."""
        spec = self.spec
        used = {
            f: {name: values[name] for name in map(str, f.parameters) if name in values}
            for f in (spec.prior, spec.scale_prior, *spec.likelihoods)
            if f is not None
        }
        if unknown := values.keys() - {name for names in used.values() for name in names}:
            raise CredenceError(f"the model has no parameter {min(unknown)!r}; check its spelling")
        fixed = {f: f.subs(**names) if names else f for f, names in used.items()}
        model = object.__new__(type(self))
        OutlierModel.__init__(
            model,
            replace(
                spec,
                prior=fixed[spec.prior],
                likelihoods=tuple(fixed[f] for f in spec.likelihoods),
                scale_prior=spec.scale_prior and fixed[spec.scale_prior],
            ),
        )
        return model

    def describe(self) -> str:
        """The model spelled out in one line."""
        spec = self.spec
        errors = " or ".join(dict.fromkeys(f.name for f in spec.likelihoods))
        if spec.scale_prior:
            priors = f"μ ~ {spec.prior.name}, σ ~ {spec.scale_prior.name}"
        else:
            priors = f"{'θ' if spec.family == 'location' else 'σ'} ~ {spec.prior.name}"
        return f"{_EQUATIONS[spec.family]}, z ~ {errors}, {priors}"

    def summary(self) -> Summary:
        return Summary(f"{type(self).__name__} model: {self.describe()}")

    def _problem(self, data: Numbers, scales: Numbers) -> Any:
        from credence.posterior import Problem

        return Problem.of(self.spec, data, scales)
