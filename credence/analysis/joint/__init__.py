"""The limit law, and its numerical test, when location and scale are both unknown."""

from credence.analysis.joint.confirm import confirm_joint
from credence.analysis.joint.limit import limit_joint

__all__ = ["confirm_joint", "limit_joint"]
