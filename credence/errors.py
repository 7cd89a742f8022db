"""Every way in which credence declines to answer."""


class CredenceError(ValueError):
    """A refusal. Its message is one line with the cause and the next step."""


class DensityError(CredenceError):
    """The text or object given is not a density."""


class ImproperPosterior(CredenceError):
    """The prior times the likelihood has no finite integral."""


class AccuracyError(CredenceError):
    """A number could not be computed to the digits promised."""


class Undecided(CredenceError):
    """A symbolic question could not be settled; the message says why."""


class OutOfTime(Undecided):
    """The time budget ran out. Unlike other answers, this one is never cached."""
