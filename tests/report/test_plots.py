import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import credence as cr
from credence.report.plots.symbolic import COLOURS

MODEL = cr.Location("normal(0, 10)", "student_t(3)")
BULK = [-1.0, -0.3, 0.2, 0.4, 1.1]


@pytest.fixture
def ax():
    axes = Figure().add_subplot()
    yield axes
    axes.figure.savefig(io.BytesIO(), format="png", dpi=30)


@pytest.mark.parametrize(
    ("density", "slope"),
    [
        ("student_t(3)", -4),
        ("normal(0, 1)", -0.5 / np.log(10)),
        ("lptn(0.95)", -4.083353622),
        ("laplace", -1 / np.log(10)),
    ],
)
def test_a_tail_is_straight_with_the_slope_of_its_credence(ax, density, slope):
    x, y = cr.plots.tails(density, ax=ax).lines[0].get_data()
    assert np.diff(y[-50:]) / np.diff(x[-50:]) == pytest.approx(slope, rel=1e-5)


def test_a_name_with_dollars_is_not_typeset(ax):
    import dataclasses

    cr.plots.tails(dataclasses.replace(cr.density("cauchy"), name=r"$\broken{$"), ax=ax)
    assert ax.get_legend().get_texts()[0].get_text().startswith(r"$\broken{$")


def test_the_posterior_is_drawn_at_its_true_height(ax):
    x, y = cr.plots.posterior(cr.Location("flat", "normal"), [0, 0, 0], [8], ax=ax).lines[0].get_data()
    assert y == pytest.approx(stats.norm(2, 0.5).pdf(x), rel=1e-8)


def test_influence_marks_its_peak(ax):
    curve, peak = cr.plots.influence(MODEL.influence(BULK), ax=ax).lines[:2]
    assert peak.get_ydata()[0] == pytest.approx(max(curve.get_ydata()), rel=1e-3)


def test_the_predicted_rate_runs_through_the_measurements(ax):
    confirmation = MODEL.confirm(bulk=BULK, right=1)
    measured, predicted = cr.plots.convergence(confirmation, MODEL.check(6, right=1), ax=ax).lines
    assert np.interp(measured.get_xdata(), *predicted.get_data()) == pytest.approx(measured.get_ydata(), abs=0.1)


def test_the_importance_function_is_recovered_from_the_weights(ax):
    mc = MODEL.monte_carlo(BULK, proposal="student_t(3, 0, 1)")
    x, y = cr.plots.importance(mc, ax=ax).lines[0].get_data()
    assert y == pytest.approx(stats.t(3).pdf(x), rel=0.05)
    ax.clear()
    assert np.mean(cr.plots.weights(mc, ax=ax).lines[0].get_ydata()) == pytest.approx(1, abs=0.1)


def test_the_map_of_outcomes_turns_at_half(ax):
    cells = cr.plots.outcomes(cr.Location("flat", "cauchy"), 4, ax=ax).collections[0].get_array()
    assert [list(COLOURS)[int(cell)] for cell in cells[:, 3]] == ["rejected", "split", "followed", "followed"]
