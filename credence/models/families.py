"""The location, scale and location-scale models."""

from __future__ import annotations

from typing import TYPE_CHECKING

from credence.densities import as_scale_prior, density
from credence.densities.specification import Specification
from credence.models.base import Numbers, OutlierModel, error_densities

if TYPE_CHECKING:
    from credence.posterior import Posterior
    from credence.posterior.joint import JointPosterior, JointProblem


class _OneParameter(OutlierModel):
    def posterior(self, data: Numbers, digits: int | None = None, scales: Numbers = None) -> Posterior:
        """The posterior by quadrature: 10 digits in doubles, or `digits` digits in mpmath."""
        from credence.posterior import Posterior

        return Posterior(self._problem(data, scales), digits)


class Location(_OneParameter):
    """x = θ + z, where θ has the density `prior` and z the density `likelihood`.

    >>> model = Location(prior="normal(0, 10)", likelihood="student_t(3)")
    >>> print(model.check(n=20, right=2).outcome)
    rejected
    """

    def __init__(self, prior: object = "flat", likelihood: object = None) -> None:
        super().__init__(Specification("location", density(prior, improper=True), error_densities(likelihood)))


class Scale(_OneParameter):
    """x = σ·z, where σ has the density `prior` and z, which may take either sign, the density `likelihood`.

    >>> print(Scale(prior="half_cauchy(1)", likelihood="half_student_t(3)").check(n=10, right=1).outcome)
    bounded
    """

    def __init__(self, prior: object = "1/sigma", likelihood: object = None) -> None:
        errors = error_densities(likelihood, default_support="positive")
        super().__init__(Specification("scale", as_scale_prior(prior), errors))


class LocationScale(OutlierModel):
    """x = μ + σ·z, with independent priors on μ and σ.

    >>> print(LocationScale("student_t(4)").check(n=6, right=1).outcome)
    compromise
    """

    def __init__(self, likelihood: object, location_prior: object = "flat", scale_prior: object = "1/sigma") -> None:
        prior, errors = density(location_prior, improper=True), error_densities(likelihood)
        super().__init__(Specification("location-scale", prior, errors, as_scale_prior(scale_prior)))

    def posterior(self, data: Numbers, digits: int | None = None, scales: Numbers = None) -> JointPosterior:
        """The joint posterior, with marginals `.location` and `.scale`: 8 digits in doubles, or `digits` in mpmath."""
        from credence.posterior.joint import JointPosterior

        return JointPosterior(self._problem(data, scales), digits)

    def _problem(self, data: Numbers, scales: Numbers) -> JointProblem:
        from credence.posterior.joint import JointProblem

        return JointProblem.of(self.spec, data, scales)
