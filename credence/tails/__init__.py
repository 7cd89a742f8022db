"""Tails of densities: their credences and the conditions C1 to C3 of Desgagné (2005)."""

from credence.tails.description import Tail, log_credence, p_credence, tail
from credence.tails.ordering import Credence
from credence.tails.reading import DISTANCE
from credence.tails.regularity import Condition, Conditions, conditions

__all__ = [
    "DISTANCE",
    "Condition",
    "Conditions",
    "Credence",
    "Tail",
    "conditions",
    "log_credence",
    "p_credence",
    "tail",
]
