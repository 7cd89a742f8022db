"""What can become of the posterior when outliers move away."""

from enum import StrEnum


class Outcome(StrEnum):
    """The outcomes from best to worst, then the lack of one."""

    REJECTED = "rejected"
    BOUNDED = "bounded"
    SPLIT = "split"
    COMPROMISE = "compromise"
    FOLLOWED = "followed"
    UNDECIDED = "undecided"

    def __repr__(self) -> str:
        return repr(self.value)

    @property
    def severity(self) -> int:
        """The rank from best to worst."""
        return list(Outcome).index(self)

    @property
    def headline(self) -> str:
        """The outcome in words that cannot be read as "model rejected"."""
        return _HEADLINES[self]


_HEADLINES = {
    Outcome.REJECTED: "outliers rejected",
    Outcome.BOUNDED: "outliers not rejected, but their influence is bounded",
    Outcome.SPLIT: "outliers not rejected: the posterior splits",
    Outcome.COMPROMISE: "outliers not rejected: the posterior settles on a compromise",
    Outcome.FOLLOWED: "outliers not rejected: the posterior follows them",
    Outcome.UNDECIDED: "undecided",
}
