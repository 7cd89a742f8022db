"""Power counting for x = μ + σ·z: where the posterior's mass can lie, and how much of it."""
