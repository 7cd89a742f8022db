"""The bookkeeping of ε and of the powers of M2 in the proof of Theorem 2 (Desgagné 2005, sections 2.6.1-2.6.6)."""

import sympy as sp

from proofs_check.claims.algebra import at_most, below, follows, fraction, nonnegative, positive, real
from proofs_check.claims.claim import proved


@proved("theorem-2-a", uses="lemma-1 lemma-2 lemma-3")
def density_at_centre(total_power: int = 11, share: int = 3) -> None:
    """Result (a): each outer part of the integral is at most ε0 M2^(11n), and the three parts lie within ε of 1.

    Outliers on the far side cost M2² each (Lemma 2). On the near side one costs M2¹⁰ and the others M2¹¹ (Lemma 3).
    """
    ordinary, far = nonnegative("k"), nonnegative("far")
    for near in (sp.S.Zero, 1 + nonnegative("near")):
        power = 2 * far + (0 if near == 0 else 11 * (near - 1) + 10)
        at_most(power, total_power * (ordinary + far + near))
    epsilon = fraction()
    part = epsilon / share
    at_most((1 + part) + 2 * part, 1 + epsilon)
    below(1 - epsilon, 1 - part)


@proved("theorem-2-b", uses="theorem-2-a")
def density_nearby(spare: int = 1) -> None:
    """Result (b): the ratio of posteriors is that at x0 times n − k ratios of C1, so (1 ± ε0)^(n−k+1) bounds it."""
    outliers, allowed = positive("outliers"), positive("log_tolerance")
    each = allowed / (outliers + spare)  # |log(1 ± ε0)|
    at_centre, shifts = real("at_centre"), real("shifts")
    for side in (1, -1):
        follows(side * (at_centre + shifts), allowed, each - side * at_centre, outliers * each - side * shifts)


@proved("theorem-2-c", uses="lemma-8")
def mass_at_outliers(margin: int = 1) -> None:
    """Result (c): beyond d + h, the neighbourhood of an outlier lies in the region that Lemma 8 empties."""
    d, h = positive("d"), positive("h")
    outlier = margin * d + h + positive()
    below(h, outlier - d)


@proved("theorem-2-d", uses="lemma-1 lemma-8 theorem-2-b")
def convergence_in_law(share: int = 6) -> None:
    """Result (d): with ε/6 in Lemma 1 and result (b), the distribution functions differ by less than ε."""
    epsilon = positive("epsilon")
    reduced_tail = centre = epsilon / share
    full_tail = 2 * reduced_tail  # Lemma 8
    below(full_tail + centre + full_tail, epsilon)


@proved("theorem-2-e", uses="lemma-9 lemma-10 lemma-11 theorem-2-b")
def expectations(parts: int = 7) -> None:
    """Result (e): the difference of the expectations of w is at most 7 ε0.

    Split each expectation of |w| into its centre, within h of x0, and its tails.
    """
    unit = positive("epsilon0")
    full_centre, full_tails, centre, tails, gap = map(real, ("full_centre", "full_tails", "centre", "tails", "gap"))
    lemma_10 = 2 * unit - tails
    lemma_11 = unit - (full_centre + full_tails - centre - tails)
    result_b = unit - gap  # gap = ∫ |w| |full − reduced| over the centre
    triangle = gap - (centre - full_centre)
    small_tails = follows(full_tails, 4 * unit, lemma_11, lemma_10, triangle, result_b)
    follows(full_tails + gap + tails, parts * unit, small_tails, result_b, lemma_10)
