"""The common families with their credences and verdicts, derived on the spot."""

from collections.abc import Iterator

from credence.densities import Density
from credence.display import Summary
from credence.models.base import OutlierModel
from credence.models.families import Location, LocationScale, Scale
from credence.tails import tail

SAMPLE_SIZE = 20
_ON_THE_LINE = (
    "normal(0, 1)", "skew_normal(0, 1, 2)", "0.9*normal(0, 1) + 0.1*normal(0, 10)", "gumbel(0, 1)", "logistic(0, 1)",
    "laplace(0, 1)", "huber(1.345)", "exp(-sqrt(abs(z)))", "student_t(30)", "student_t(4)", "cauchy(0, 1)", "slash",
    "lptn(0.95)",
)  # fmt: skip
_POSITIVE = (
    "half_normal(1)", "exponential(1)", "gamma(2, 1)", "weibull(0.5, 1)", "lognormal(0, 1)", "inv_gamma(2, 1)",
    "half_student_t(3)", "half_cauchy(1)", "log_student_t(3)",
)  # fmt: skip


def _credences(errors: Density, log: bool) -> list[str]:
    return [str(tail(errors, side, log).credence or "none") for side in ("left", "right")]


def _outcome(model: OutlierModel, left: int, right: int) -> str:
    return model.check(SAMPLE_SIZE, left, right).outcome.value


def catalogue() -> Iterator[Summary]:
    """A table for errors on the line, and one for positive errors of a scale."""
    rows = []
    for text in _ON_THE_LINE:
        known, unknown = Location(likelihood=text), LocationScale(text)
        credences = _credences(known.spec.likelihoods[0], log=False)
        rows.append((text, *credences, _outcome(known, 0, 1), _outcome(unknown, 0, 1)))
    header = "errors", "left p-credence", "right p-credence", "known scale", "unknown scale"
    yield Summary(f"A location, with one right outlier among {SAMPLE_SIZE} and the default priors", rows, header)
    rows = []
    for text in _POSITIVE:
        model = Scale(likelihood=text)
        rows.append(
            (text, *_credences(model.spec.likelihoods[0], log=True), _outcome(model, 1, 0), _outcome(model, 0, 1))
        )
    header = "errors", "left log-credence", "right log-credence", "x → 0", "x → ∞"
    yield Summary(f"A scale, with one outlier among {SAMPLE_SIZE} and the prior 1/sigma", rows, header)
