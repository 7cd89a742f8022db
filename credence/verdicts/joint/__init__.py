"""The verdict when location and scale are both unknown."""

from credence.verdicts.joint.argument import decide_joint, joint_outcome
from credence.verdicts.joint.breakdown import breakdown_joint

__all__ = ["breakdown_joint", "decide_joint", "joint_outcome"]
