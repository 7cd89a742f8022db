"""The log density of each continuous distribution of `scipy.stats` in its standard form, in SciPy's parameter names.

An entry is (log density, support), as text, or a function of the shapes that returns one where they change the form.
The shape that SciPy calls z is `w` here, since z is the variable.
"""

from collections.abc import Callable

import sympy as sp

Entry = tuple[str, str]

_REAL, _POSITIVE, _NEGATIVE, _UNIT, _CIRCLE = "-oo, oo", "0, oo", "-oo, 0", "0, 1", "-pi, pi"
_ROOT_2PI = "log(2*pi)/2"


def _log_beta(a: str, b: str) -> str:
    return f"(loggamma({a}) + loggamma({b}) - loggamma({a} + {b}))"


def _cdf(x: str) -> str:
    """The standard normal distribution function."""
    return f"(erfc(-({x})/sqrt(2))/2)"


def _log_pdf(x: str) -> str:
    """The standard normal log density."""
    return f"(-({x})^2/2 - {_ROOT_2PI})"


def _gamma(shape: str, x: str) -> str:
    return f"({shape} - 1)*log({x}) - ({x}) - loggamma({shape})"


def _weibull(x: str) -> str:
    return f"log(c) + (c - 1)*log({x}) - ({x})^c"


def _up_to_one_over(shape: sp.Expr) -> str:
    """The ends of the z for which 1 - shape·z is positive."""
    return f"-oo, 1/({shape})" if shape > 0 else f"1/({shape}), oo"


def _genextreme(c: sp.Expr) -> Entry:
    return ("(1/c - 1)*log(1 - c*z) - (1 - c*z)^(1/c)", _up_to_one_over(c)) if c else ("-z - exp(-z)", _REAL)


def _genpareto(c: sp.Expr) -> Entry:
    return ("-(1 + 1/c)*log(1 + c*z)", _POSITIVE if c > 0 else "0, -1/c") if c else ("-z", _POSITIVE)


def _kappa4(h: sp.Expr, k: sp.Expr) -> Entry:
    inner, slope = ("(1 - k*z)^(1/k)", "(1/k - 1)*log(1 - k*z)") if k else ("exp(-z)", "-z")
    low = ("(1 - h^(-k))/k" if k else "log(h)") if h > 0 else "1/k" if k < 0 else "-oo"
    return f"{slope} + " + (f"(1/h - 1)*log(1 - h*{inner})" if h else f"-{inner}"), f"{low}, {'1/k' if k > 0 else 'oo'}"


def _pearson3(skew: sp.Expr) -> Entry:
    if not skew:
        return _log_pdf("z"), _REAL
    formula = f"log(2/abs(skew)) + {_gamma('4/skew^2', '2*z/skew + 4/skew^2')}"
    return formula, "-2/skew, oo" if skew > 0 else "-oo, -2/skew"


def _trapezoid(c: sp.Expr, d: sp.Expr) -> Entry:
    pieces = [f"(log(z/({c})), z < {c})"] * bool(c > 0) + [f"(log((1 - z)/(1 - ({d}))), z > {d})"] * bool(d < 1)
    return f"log(2/(1 + {d} - ({c}))) + Piecewise({', '.join([*pieces, '(0, True)'])})", _UNIT


def _genhyperbolic(p: sp.Expr, a: sp.Expr, b: sp.Expr) -> Entry:
    if abs(b) < a:
        constant = "p*log(a^2 - b^2)/2 - log(besselk(p, sqrt(a^2 - b^2)))"
    else:
        constant = "(p + 1)*log(2) - loggamma(-p)"
    kernel = "b*z + log(besselk(p - 1/2, a*sqrt(1 + z^2))) + (p - 1/2)*log(1 + z^2)/2"
    return f"{kernel} + {constant} - {_ROOT_2PI} - (p - 1/2)*log(a)", _REAL


def _ncx2(df: sp.Expr, nc: sp.Expr) -> Entry:
    if not nc:
        return f"{_gamma('df/2', 'z/2')} - log(2)", _POSITIVE
    return "-(z + nc)/2 + (df/4 - 1/2)*(log(z) - log(nc)) + log(besseli(df/2 - 1, sqrt(nc*z))) - log(2)", _POSITIVE


def _truncnorm(a: sp.Expr, b: sp.Expr) -> Entry:
    # Whichever form subtracts the two small numbers rather than the two near 1.
    mass = f"{_cdf('-a')} - {_cdf('-b')}" if a > 0 else f"{_cdf('b')} - {_cdf('a')}"
    return f"{_log_pdf('z')} - log({mass})", "a, b"


_F = f"dfn/2*log(dfn/dfd) + (dfn/2 - 1)*log(z) - (dfn + dfd)/2*log(1 + dfn*z/dfd) - {_log_beta('dfn/2', 'dfd/2')}"
_T = f"-(df + 1)/2*log(1 + z^2/df) - log(df)/2 - {_log_beta('df/2', '1/2')}"
_NCT_SQUARE = "nc^2*z^2/(2*(df + z^2))"
_NCT = (
    f"{_T} - nc^2/2 + log(hyper(((df + 1)/2,), (1/2,), {_NCT_SQUARE}) + sqrt(2)*nc*z/sqrt(df + z^2)"
    f"*exp(loggamma(df/2 + 1) - loggamma((df + 1)/2))*hyper((df/2 + 1,), (3/2,), {_NCT_SQUARE}))"
)
_CRYSTAL_BALL = (
    "Piecewise((-z^2/2, z > -beta), (m*log(m/beta) - beta^2/2 - m*log(m/beta - beta - z), True))"
    f" - log(m/beta/(m - 1)*exp(-beta^2/2) + sqrt(2*pi)*{_cdf('beta')})"
)
_DOUBLE_PARETO = (
    f"log(a*b/(a + b)) - log(z) + log(exp(a^2*s^2/2 - a*(log(z) - u))*{_cdf('(log(z) - u)/s - a*s')}"
    f" + exp(b^2*s^2/2 + b*(log(z) - u))*{_cdf('(u - log(z))/s - b*s')})"
)
_ARGUS = (
    f"3*log(chi) - {_ROOT_2PI} - log(lowergamma(3/2, chi^2/2)/sqrt(pi)) + log(z) + log(1 - z^2)/2 - chi^2*(1 - z^2)/2"
)
_BREIT_WIGNER = "log(2/pi*sqrt(2*(1 + 1/rho^2)/(1 + sqrt(1 + 1/rho^2)))) - log(1 + (z^2 - rho^2)^2/rho^2)"
_SKEW_T = (
    "(a + 1/2)*log(1 + z/sqrt(a + b + z^2)) + (b + 1/2)*log(1 - z/sqrt(a + b + z^2))"
    f" - (a + b - 1)*log(2) - {_log_beta('a', 'b')} - log(a + b)/2"
)
_GAUSS_HYPER = (
    f"(a - 1)*log(z) + (b - 1)*log(1 - z) - c*log(1 + w*z) - {_log_beta('a', 'b')} - log(hyper((c, a), (a + b,), -w))"
)
_VON_MISES = "kappa*cos(z) - log(2*pi*besseli(0, kappa))"

_ON_THE_LINE = {
    "cauchy": "-log(1 + z^2) - log(pi)",
    "crystalball": _CRYSTAL_BALL,
    "dgamma": f"{_gamma('a', 'abs(z)')} - log(2)",
    "dweibull": f"{_weibull('abs(z)')} - log(2)",
    "exponnorm": f"1/(2*K^2) - z/K + log({_cdf('z - 1/K')}) - log(K)",
    "genlogistic": "log(c) - z - (c + 1)*log(1 + exp(-z))",
    "gennorm": "-abs(z)^beta - log(2) - loggamma(1 + 1/beta)",
    "gumbel_l": "z - exp(z)",
    "gumbel_r": "-z - exp(-z)",
    "hypsecant": "-log(cosh(z)) - log(pi)",
    "jf_skew_t": _SKEW_T,
    "johnsonsu": f"log(b) - log(1 + z^2)/2 + {_log_pdf('a + b*asinh(z)')}",
    "laplace": "-abs(z) - log(2)",
    "laplace_asymmetric": "Piecewise((-kappa*z, z >= 0), (z/kappa, True)) - log(kappa + 1/kappa)",
    "loggamma": "c*z - exp(z) - loggamma(c)",
    "logistic": "-z - 2*log(1 + exp(-z))",
    "moyal": f"-(z + exp(-z))/2 - {_ROOT_2PI}",
    "norm": _log_pdf("z"),
    "norminvgauss": "log(a/pi) + sqrt(a^2 - b^2) + b*z + log(besselk(1, a*sqrt(1 + z^2))) - log(1 + z^2)/2",
    "powernorm": f"log(c) + {_log_pdf('z')} + (c - 1)*log({_cdf('-z')})",
    "skewcauchy": "-log(1 + Piecewise((z^2/(1 + a)^2, z >= 0), (z^2/(1 - a)^2, True))) - log(pi)",
    "skewnorm": f"log(2) + {_log_pdf('z')} + log({_cdf('a*z')})",
}

_ON_THE_HALF_LINE = {
    "alpha": f"{_log_pdf('a - 1/z')} - 2*log(z) - log({_cdf('a')})",
    "betaprime": f"(a - 1)*log(z) - (a + b)*log(1 + z) - {_log_beta('a', 'b')}",
    "burr": "log(c*d) - (c + 1)*log(z) - (d + 1)*log(1 + z^(-c))",
    "burr12": "log(c*d) + (c - 1)*log(z) - (d + 1)*log(1 + z^c)",
    "chi": "(df - 1)*log(z) - z^2/2 - (df/2 - 1)*log(2) - loggamma(df/2)",
    "chi2": f"{_gamma('df/2', 'z/2')} - log(2)",
    "dpareto_lognorm": _DOUBLE_PARETO,
    "erlang": _gamma("a", "z"),
    "expon": "-z",
    "exponpow": "1 + log(b) + (b - 1)*log(z) + z^b - exp(z^b)",
    "exponweib": f"log(a) + (a - 1)*log(1 - exp(-z^c)) + {_weibull('z')}",
    "f": _F,
    "fatiguelife": f"log(z + 1) - 3*log(z)/2 - (z - 1)^2/(2*c^2*z) - log(2*c) - {_ROOT_2PI}",
    "fisk": "log(c) + (c - 1)*log(z) - 2*log(1 + z^c)",
    "foldcauchy": "log(1/(1 + (z - c)^2) + 1/(1 + (z + c)^2)) - log(pi)",
    "foldnorm": f"{_log_pdf('z - c')} + log(1 + exp(-2*c*z))",
    "gamma": _gamma("a", "z"),
    "genexpon": "log(a + b*(1 - exp(-c*z))) - (a + b)*z + b*(1 - exp(-c*z))/c",
    "gengamma": "log(abs(c)) + (c*a - 1)*log(z) - z^c - loggamma(a)",
    "geninvgauss": "(p - 1)*log(z) - b*(z + 1/z)/2 - log(2*besselk(p, b))",
    "gibrat": f"{_log_pdf('log(z)')} - log(z)",
    "gompertz": "log(c) + z - c*(exp(z) - 1)",
    "halfcauchy": "log(2/pi) - log(1 + z^2)",
    "halfgennorm": "-z^beta - loggamma(1 + 1/beta)",
    "halflogistic": "log(2) - z - 2*log(1 + exp(-z))",
    "halfnorm": f"log(2) + {_log_pdf('z')}",
    "invgamma": "-(a + 1)*log(z) - 1/z - loggamma(a)",
    "invgauss": f"-3*log(z)/2 - (z - mu)^2/(2*z*mu^2) - {_ROOT_2PI}",
    "invweibull": "log(c) - (c + 1)*log(z) - z^(-c)",
    "kappa3": "log(a) - (a + 1)/a*log(a + z^a)",
    "levy": f"-3*log(z)/2 - 1/(2*z) - {_ROOT_2PI}",
    "loglaplace": "log(c/2) - log(z) - c*abs(log(z))",
    "lognorm": f"{_log_pdf('log(z)/s')} - log(z) - log(s)",
    "lomax": "log(c) - (c + 1)*log(1 + z)",
    "maxwell": f"log(2) + 2*log(z) + {_log_pdf('z')}",
    "mielke": "log(k) + (k - 1)*log(z) - (1 + k/s)*log(1 + z^s)",
    "nakagami": "log(2) + nu*log(nu) - loggamma(nu) + (2*nu - 1)*log(z) - nu*z^2",
    "ncf": f"{_F} - nc/2 + log(hyper(((dfn + dfd)/2,), (dfn/2,), nc*dfn*z/(2*(dfd + dfn*z))))",
    "powerlognorm": f"log(c/s) - log(z) + {_log_pdf('log(z)/s')} + (c - 1)*log({_cdf('-log(z)/s')})",
    "rayleigh": "log(z) - z^2/2",
    "recipinvgauss": f"-log(z)/2 - (1 - mu*z)^2/(2*z*mu^2) - {_ROOT_2PI}",
    "rel_breitwigner": _BREIT_WIGNER,
    "rice": "log(z) - (z^2 + b^2)/2 + log(besseli(0, b*z))",
    "wald": f"-3*log(z)/2 - (z - 1)^2/(2*z) - {_ROOT_2PI}",
    "weibull_min": _weibull("z"),
}

_ELSEWHERE: dict[str, Entry | Callable[..., Entry]] = {
    "anglit": ("log(cos(2*z))", "-pi/4, pi/4"),
    "arcsine": ("-log(z)/2 - log(1 - z)/2 - log(pi)", _UNIT),
    "argus": (_ARGUS, _UNIT),
    "beta": (f"(a - 1)*log(z) + (b - 1)*log(1 - z) - {_log_beta('a', 'b')}", _UNIT),
    "bradford": ("log(c/log(1 + c)) - log(1 + c*z)", _UNIT),
    "cosine": ("2*log(cos(z/2)) - log(pi)", _CIRCLE),
    "gausshyper": (_GAUSS_HYPER, _UNIT),
    "genextreme": _genextreme,
    "genhalflogistic": ("log(2) + (1/c - 1)*log(1 - c*z) - 2*log(1 + (1 - c*z)^(1/c))", "0, 1/c"),
    "genhyperbolic": _genhyperbolic,
    "genpareto": _genpareto,
    "johnsonsb": (f"log(b) - log(z) - log(1 - z) + {_log_pdf('a + b*(log(z) - log(1 - z))')}", _UNIT),
    "kappa4": _kappa4,
    "levy_l": (f"-3*log(-z)/2 + 1/(2*z) - {_ROOT_2PI}", _NEGATIVE),
    "loguniform": ("-log(z) - log(log(b/a))", "a, b"),
    "nct": lambda df, nc: (_log_pdf("z - nc") if df is sp.oo else _NCT, _REAL),
    "ncx2": _ncx2,
    "pareto": ("log(b) - (b + 1)*log(z)", "1, oo"),
    "pearson3": _pearson3,
    "powerlaw": ("log(a) + (a - 1)*log(z)", _UNIT),
    "rdist": (f"(c/2 - 1)*log(1 - z^2) - {_log_beta('1/2', 'c/2')}", "-1, 1"),
    "reciprocal": ("-log(z) - log(log(b/a))", "a, b"),
    "semicircular": ("log(2/pi) + log(1 - z^2)/2", "-1, 1"),
    "t": lambda df: (_log_pdf("z") if df is sp.oo else _T, _REAL),
    "trapezoid": _trapezoid,
    "triang": lambda c: _trapezoid(c, c),
    "truncexpon": ("-z - log(1 - exp(-b))", "0, b"),
    "truncnorm": _truncnorm,
    "truncpareto": ("log(b/(1 - c^(-b))) - (b + 1)*log(z)", "1, c"),
    "truncweibull_min": (f"{_weibull('z')} - log(exp(-a^c) - exp(-b^c))", "a, b"),
    "uniform": ("0", _UNIT),
    "vonmises": (_VON_MISES, _CIRCLE),  # SciPy repeats it along the line; one turn is the law
    "vonmises_line": (_VON_MISES, _CIRCLE),
    "weibull_max": (_weibull("-z"), _NEGATIVE),
    "wrapcauchy": ("log((1 - c^2)/(2*pi)) - log((1 - c)^2 + 4*c*sin(z/2)^2)", "0, 2*pi"),
}

FORMULAS: dict[str, Entry | Callable[..., Entry]] = {
    **{name: (formula, _REAL) for name, formula in _ON_THE_LINE.items()},
    **{name: (formula, _POSITIVE) for name, formula in _ON_THE_HALF_LINE.items()},
    **_ELSEWHERE,
}
