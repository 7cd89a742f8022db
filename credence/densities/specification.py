"""What a user states about a model, and the one map that turns a scale model into a location model."""

from dataclasses import dataclass
from typing import Literal

from credence.densities.base import Density
from credence.errors import CredenceError

Family = Literal["location", "scale", "location-scale"]


@dataclass(frozen=True)
class Specification:
    """A prior and error densities, as the user gave them.

    `likelihoods` holds one density for all observations, or one for each. In the location-scale family `prior` is
    that of μ and `scale_prior` that of σ.
    """

    family: Family
    prior: Density
    likelihoods: tuple[Density, ...]
    scale_prior: Density | None = None

    def on_line(self, density: Density, sign: int = 1) -> Density:
        """The density where the parameter is a location: that of log|z| on one half-line in a scale model."""
        return density.on_log_scale(sign) if self.family == "scale" else density

    def likelihood(self, position: int) -> Density:
        """The error density of one observation."""
        return self.likelihoods[position if len(self.likelihoods) > 1 else 0]

    def require_size(self, n: int) -> None:
        """Refuse a number of observations that the list of likelihoods does not match."""
        if len(self.likelihoods) not in (1, n):
            raise CredenceError(
                f"there are {len(self.likelihoods)} likelihoods for {n} observations; give one, or one for each"
            )
