"""Local sensitivity of the posterior to the prior, the likelihood and the selection weight (Lou 2002).

A geometric path p·exp(εℓ) has divergence ½φ″(1)ε²Var(ℓ) + o(ε²), so every measure is a ratio of variances of a score ℓ.
`laws` and `likelihood` describe an observation given θ, `conditional` averages over it and `window` over θ. `growth`
decides from the tails whether a variance is finite. `study` and `joint` put these together for `result`.
"""
