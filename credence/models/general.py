"""A model with any likelihood in one parameter."""

from dataclasses import dataclass
from typing import Any

from credence.budget import time_budget
from credence.densities import Density
from credence.display import Displayed, Summary
from credence.errors import DensityError
from credence.perturbation.laws import THETA
from credence.perturbation.likelihood import Likelihood, problem_of
from credence.posterior import Posterior


@dataclass(frozen=True, repr=False, init=False)
class Model(Displayed):
    """Independent observations whose law, continuous or discrete, has the parameter `theta`.

    The likelihood is a family with `theta` in its arguments, or a formula in `x` and `theta` on `support`: "real",
    "positive", "counts", a pair or a range. The prior is truncated to the values for which the likelihood is defined.

    >>> round(Model("beta(2, 3)", "binomial(10, theta)").posterior([7]).mean(), 9)
    0.6
    """

    prior: Density
    likelihood: Likelihood
    support: Any

    def __init__(
        self, prior: object = "flat", likelihood: object = None, support: Any = None, budget: float | None = None
    ) -> None:
        with time_budget(budget):
            given = Likelihood.read(likelihood, support)
            if not given.law.log_density.has(THETA):
                raise DensityError(f'{given.law.name} has no parameter; call it theta, as in "poisson(theta)"')
            own = given.read_prior(prior)
            for name, value in (("prior", own), ("likelihood", given.normalised(own)), ("support", support)):
                object.__setattr__(self, name, tuple(value) if isinstance(value, list) else value)

    def posterior(self, data: Any, digits: int | None = None) -> Posterior:
        """The posterior by quadrature: 10 digits in doubles, or `digits` digits in mpmath."""
        with time_budget():
            problem = problem_of(self.prior, self.likelihood.law, data)
        return Posterior(problem, digits)

    def describe(self) -> str:
        """The model spelled out in one line."""
        return f"x ~ {self.likelihood.law.name}, θ ~ {self.prior.name}"

    def summary(self) -> Summary:
        return Summary(f"Model: {self.describe()}")
