"""Importance sampling for unknown location and scale: log σ from its marginal, then μ given σ."""

from credence.montecarlo.joint.result import JointMonteCarlo, joint_monte_carlo

__all__ = ["JointMonteCarlo", "joint_monte_carlo"]
