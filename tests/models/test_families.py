import math
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import product

import pytest

import credence as cr

BULK = [-1.0, -0.5, 0.1, 0.6, 1.2, 0.3, -0.2, 0.8]


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_heavy_libraries_load_only_when_needed():
    assert not {"sympy", "numpy", "scipy", "mpmath", "rich"} & loaded_by(
        "import credence.cli; credence.cli.run(['-h'])"
    )
    symbolic = "import credence.cli; credence.cli.run(['check', '--likelihood', 'student_t(3)', '--no-confirm'])"
    assert not {"scipy", "matplotlib"} & loaded_by(symbolic)


def test_every_public_name_resolves():
    assert all(getattr(cr, name) is not None for name in dir(cr))
    with pytest.raises(AttributeError):
        cr.no_such_name  # noqa: B018


def test_a_grid_of_checks_runs_in_fresh_processes_and_in_threads():
    grid = list(product([cr.Location("flat", f) for f in ("normal", "laplace", "cauchy")], [1, 6]))
    expected = ["compromise", "compromise", "bounded", "followed", "rejected", "followed"]
    for pool in ProcessPoolExecutor(1, multiprocessing.get_context("spawn")), ThreadPoolExecutor(3):
        with pool:
            futures = [pool.submit(model.check, 10, right=right) for model, right in grid]
            assert [future.result().outcome for future in futures] == expected


@pytest.mark.parametrize(
    "model",
    [cr.Location("normal(0, 10)", "student_t(3)"), cr.Scale("1/sigma", "lptn"), cr.LocationScale("student_t(4)")],
    ids=lambda model: model.spec.family,
)
def test_results_pickle_and_show_themselves_in_three_forms(model):
    results = [
        model,
        model.check(9, right=1),
        model.posterior(BULK),
        model.monte_carlo(BULK, draws=2000),
        model.influence(BULK),
        model.diagnose(BULK),
        model.limit(bulk=BULK, right=1),
    ]
    for result in results:
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
        assert result._repr_html_().startswith("<p><strong>")
        assert result.to_latex().startswith(r"\textbf") and result.to_latex().isascii()


def test_models_are_immutable_and_parameters_can_be_fixed():
    model = cr.Location("student_t(nu)", "student_t(10)")
    with pytest.raises(AttributeError):
        model.spec = None
    assert [model.subs(nu=nu).check(10, right=10).outcome for nu in (108, 109, 110)] == [
        "followed",
        "split",
        "rejected",
    ]
    with pytest.raises(cr.CredenceError, match="no parameter 'mu'"):
        model.subs(mu=1)
    with pytest.raises(cr.CredenceError, match="no likelihood"):
        cr.Location("flat")


def test_compare_agrees_with_each_model_alone():
    robust, normal = cr.Location("flat", "student_t(3)"), cr.Location("flat", "normal")
    first, second = cr.compare([robust, normal], bulk=BULK).rows
    assert (first.outcome, first.breakdown, first.verdict.n) == ("rejected", 4, 9)
    assert first.rejection_distance == pytest.approx(robust.influence(BULK).rejection_distance())
    assert (second.outcome, second.breakdown, second.peak_influence) == ("compromise", 0, math.inf)
    (symbolic,) = cr.compare([cr.Location("flat", "student_t(nu)")]).rows
    assert symbolic.outcome == "rejected" and symbolic.peak_influence is None and symbolic.gaps
