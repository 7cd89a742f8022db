"""Turns text into exact SymPy expressions, from a whitelist of functions. The text is never executed."""

import difflib
import math
import numbers
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import sympy as sp
from mpmath.libmp import NoConvergence
from sympy.logic.boolalg import Boolean

from credence.budget import checkpoint, guarded
from credence.errors import CredenceError, DensityError
from credence.formulas import build
from credence.formulas.build import MAX_DIGITS, TOO_LARGE
from credence.formulas.symbols import Z
from credence.formulas.syntax import Node, read

CONSTANTS = {"pi": sp.pi, "e": sp.E, "E": sp.E, "I": sp.I, "oo": sp.oo, "EulerGamma": sp.EulerGamma}
CONSTANTS |= {"inf": sp.oo, "True": sp.true, "False": sp.false}

_NAMES_BY_ARITY = {
    (1,): "exp sqrt cbrt Abs sign floor ceiling re im sin cos tan cot sec csc asin acos atan acot sinh cosh tanh coth "
    "sech csch asinh acosh atanh erf erfc erfi erfinv erfcinv gamma loggamma digamma factorial Ei LambertW zeta",
    (2,): "beta binomial uppergamma lowergamma expint besseli besselk besselj polygamma Eq Ne",
    (1, 2): "log Heaviside",
    (4,): "betainc betainc_regularized",
}
_ARITIES = {name: arity for arity, names in _NAMES_BY_ARITY.items() for name in names.split()}
_ALIASES = {"abs": "Abs", "max": "Max", "min": "Min", "ln": "log", "ceil": "ceiling", "lgamma": "loggamma"}
_ALIASES |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
_ROOTS = {"sqrt": sp.S.Half, "cbrt": sp.Rational(1, 3)}
_SHORTHANDS = {
    "log1p": lambda x: build.logarithm(1 + x),
    "expm1": lambda x: build.exponential(x) - 1,
    "log10": lambda x: build.logarithm(x) / sp.log(10),
    "log2": lambda x: build.logarithm(x) / sp.log(2),
    "sinc": lambda x: sp.sin(x) / x,
}
FUNCTIONS = frozenset({*_ARITIES, *_ALIASES, *_SHORTHANDS, "Max", "Min", "Piecewise", "hyper", "And", "Or", "Not"})

_RELATIONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "==": sp.Eq, "!=": sp.Ne}
_CONNECTIVES = {"and": sp.And, "or": sp.Or, "not": sp.Not}
# Past these sizes of a constant argument, SymPy's exact evaluation takes seconds or the value is past the limit.
_LARGEST_ARGUMENT = dict.fromkeys(("gamma", "factorial", "beta", "binomial", "uppergamma", "lowergamma"), 25_206)
_LARGEST_ARGUMENT |= dict.fromkeys(("expint", "betainc", "betainc_regularized"), 25_206)
_LARGEST_ARGUMENT |= dict.fromkeys(("digamma", "polygamma", "zeta", "erfi"), 500)
_LARGEST_ARGUMENT |= dict.fromkeys(("sinh", "cosh", "Ei", "besseli", "besselj", "besselk"), 230_300)
_LARGEST_ARGUMENT |= dict.fromkeys(("floor", "ceiling"), 10**18)
_LARGEST_HYPERGEOMETRIC = 10_000
_LARGEST_EXPONENT = MAX_DIGITS * math.log(10)
_TOTAL_DIGITS = 10 * MAX_DIGITS
_UNGUARDED_NODES = 60


def parse_formula(
    text: str, variables: Mapping[str, sp.Expr] | None = None, functions: Mapping[str, Any] | None = None
) -> sp.Expr:
    """The expression or condition that `text` spells.

    A name means what `variables` says; otherwise `z` is the variable of densities and others are positive symbols.
    `functions` adds SymPy functions of one argument to the whitelist.

    >>> parse_formula("0.1*abs(z)^2.5")
    Abs(z)**(5/2)/10
    """
    return evaluate(read(text), variables or {}, functions)


def evaluate(tree: Node, variables: Mapping[str, sp.Expr], functions: Mapping[str, Any] | None = None) -> sp.Expr:
    """The expression or condition that a syntax tree stands for."""
    builder = _Builder(variables, functions or {})
    # The guard doubles the time taken, and only a large tree can keep SymPy's constructors busy.
    return guarded(builder.any, tree) if sum(1 for _ in tree.walk()) > _UNGUARDED_NODES else builder.any(tree)


def exact(value: object) -> sp.Expr:
    """A number, or text for one, as an exact SymPy number. A float means its shortest decimal form.

    >>> exact(0.1), exact("1e-3"), exact("sqrt(0.8)")
    (1/10, 1/1000, 2*sqrt(5)/5)
    """
    if isinstance(value, sp.Expr):
        return build.substitute(value, {number: _exact_float(number) for number in value.atoms(sp.Float)})
    if isinstance(value, numbers.Rational) and not isinstance(value, bool):
        return sp.Rational(int(value.numerator), int(value.denominator))
    if isinstance(value, str | numbers.Real | Decimal):
        number = parse_formula(str(value)) if value == value else None
        if isinstance(number, sp.Expr) and number.is_number and number.is_extended_real:
            return number
    raise DensityError(f"expected a real number, not {value!r:.60}")


def _exact_float(number: sp.Float) -> sp.Expr:
    is_double = number == sp.Float(float(number))
    return exact(float(number) if is_double else str(number))


def suggestion(name: str, known: Iterable[str]) -> str:
    """The words that offer the nearest known name, or nothing."""
    by_lower_case = {candidate.lower(): candidate for candidate in sorted(known)}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7)
    return f"did you mean {by_lower_case[close[0]]}?" if close else ""


def _decimal(text: str) -> sp.Rational:
    mantissa, _, exponent = text.lower().partition("e")
    if len(exponent.lstrip("+-0")) > len(str(MAX_DIGITS)):
        raise DensityError(TOO_LARGE)
    number = Decimal(text)
    if Decimal(mantissa) and abs(number.adjusted()) > MAX_DIGITS:
        raise DensityError(TOO_LARGE)
    return sp.Rational(*number.as_integer_ratio())


def _size(constant: sp.Expr) -> sp.Expr:
    """|constant| to a few digits, or 0 if it has no finite value."""
    size = abs(constant if constant.is_Rational else constant.evalf(5))
    return size if size.is_Rational or size.is_Float else sp.S.Zero


class _Builder:
    def __init__(self, variables: Mapping[str, sp.Expr], functions: Mapping[str, Any]) -> None:
        self.names = {"z": Z, **CONSTANTS, **variables}
        self.functions = functions
        self.digits = 0.0

    def any(self, node: Node) -> sp.Basic:
        checkpoint()
        match node.kind:
            case "name":
                return self.name(node.text)
            case "call":
                return self.call(_ALIASES.get(node.text, node.text), node.children)
            case "compare":
                return self.relation(_RELATIONS[node.text], *map(self.value, node.children))
            case "and" | "or" | "not":
                return _CONNECTIVES[node.kind](*map(self.condition, node.children))
            case "tuple":
                raise DensityError("brackets hold one value, except in Piecewise; write decimals with a point")
            case "keyword":
                raise DensityError(f"only a family takes arguments by name; remove {node.text:.40}=")
        return self.limited(self.arithmetic(node))

    def value(self, node: Node) -> sp.Expr:
        result = self.any(node)
        if not isinstance(result, sp.Expr):
            raise DensityError("a condition is used as a number; write Piecewise((1, condition), (0, True))")
        return result

    def condition(self, node: Node) -> Boolean:
        result = self.any(node)
        if isinstance(result, sp.Expr):
            raise DensityError("a number is used as a condition; write a comparison such as z > 0, or True")
        return result

    def name(self, name: str) -> sp.Basic:
        if name in self.names:
            return self.names[name]
        if name.lower() == "nan":
            raise DensityError("nan is not a number; give a value")
        return sp.Symbol(name, positive=True)

    def arithmetic(self, node: Node) -> sp.Expr:
        if node.kind == "number":
            return _decimal(node.text)
        if node.kind in ("product", "negate", "invert"):
            return sp.Mul(*self.factors(node, sp.S.One))
        operands = [self.value(child) for child in node.children]
        return sp.Add(*operands) if node.kind == "sum" else self.power(*operands)

    def factors(self, node: Node, exponent: sp.Integer) -> list[sp.Expr]:
        """All the factors at once, since SymPy multiplies 2*(z + 1) out but would not in 2*(z + 1)*z."""
        if node.kind not in ("product", "negate", "invert"):
            return [self.value(node) if exponent == 1 else self.limited(self.power(self.value(node), exponent))]
        inner = -exponent if node.kind == "invert" else exponent
        found = [factor for child in node.children for factor in self.factors(child, inner)]
        return [sp.S.NegativeOne, *found] if node.kind == "negate" else found

    def power(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        if base.is_number and exponent.is_number and not exponent.is_Rational:
            self.require_small_exponent(exponent * sp.log(base))
        return build.power(base, exponent)

    def require_small_exponent(self, exponent: sp.Expr) -> None:
        real_part = exponent.evalf(10).as_real_imag()[0]
        if real_part.is_Float and not -1e15 < real_part <= _LARGEST_EXPONENT:
            raise DensityError(TOO_LARGE)

    def limited(self, result: sp.Expr) -> sp.Expr:
        if result is sp.zoo or result is sp.nan:
            raise DensityError("part of the formula has no value, like 1/0 or log(0); check its constants")
        coefficient = result.as_coeff_Mul()[0]
        if coefficient.is_Rational:
            self.digits += (digits := build.digits_of(coefficient))
            if digits > MAX_DIGITS + 1e-9 or self.digits > _TOTAL_DIGITS:
                raise DensityError(TOO_LARGE)
        if not result.is_Atom and result.is_number and (size := _size(result)):
            self.require_small_exponent(sp.Max(sp.log(sp.Float(size)) - 1e-4, 0))
        return result

    def relation(self, relation: Any, left: sp.Expr, right: sp.Expr) -> Boolean:
        self.require_real(left, right)
        return build.apply(relation, left, right)

    def require_real(self, *operands: sp.Expr) -> None:
        if any(not o.is_comparable if o.is_number else o.has(sp.I) and not o.is_real for o in operands):
            raise DensityError("a value that is not real is compared or rounded; take its re, im or abs")

    def call(self, name: str, children: tuple[Node, ...]) -> sp.Basic:
        if name not in FUNCTIONS and name not in self.functions:
            advice = suggestion(name, FUNCTIONS) or "write * before a bracket, or use one of SymPy's function names"
            raise DensityError(f"unknown function {name[:40]!r}; {advice}")
        if name == "Piecewise":
            return self.piecewise(children)
        if name == "hyper":
            return self.hypergeometric(children)
        counts = range(1, len(children) + 1) if name in ("Max", "Min", "And", "Or") else _ARITIES.get(name, (1,))
        if len(children) not in counts:
            wanted = " or ".join(map(str, counts)) or "some"
            raise DensityError(f"{name} takes {wanted} argument(s) in a formula, not {len(children)}")
        if name in ("And", "Or", "Not"):
            return _CONNECTIVES[name.lower()](*map(self.condition, children))
        arguments = [self.value(child) for child in children]
        if name in ("Eq", "Ne"):
            return self.relation(getattr(sp, name), *arguments)
        try:
            return self.limited(self.function(name, arguments))
        except CredenceError:
            raise
        except (ValueError, NoConvergence):  # mpmath's reports of an argument outside a function's domain or reach
            raise DensityError(f"{name} has no value at the constant that it is given; check its domain") from None

    def function(self, name: str, arguments: list[sp.Expr]) -> sp.Expr:
        constants = [argument for argument in arguments if argument.is_number]
        if name in _LARGEST_ARGUMENT and any(_size(constant) > _LARGEST_ARGUMENT[name] for constant in constants):
            raise DensityError(f"{name} is given a constant above {_LARGEST_ARGUMENT[name]:,}; rescale the formula")
        if name == "exp" and constants:
            self.require_small_exponent(constants[0])
        if name in ("Max", "Min", "Heaviside", "floor", "ceiling"):
            self.require_real(*arguments)
        if name in _ROOTS:
            return self.power(arguments[0], _ROOTS[name])
        if name in _SHORTHANDS:
            return _SHORTHANDS[name](*arguments)
        if name == "log" and len(arguments) == 2:
            return build.logarithm(arguments[0]) / build.logarithm(arguments[1])
        return build.apply(self.functions.get(name) or getattr(sp, name), *arguments)

    def hypergeometric(self, children: tuple[Node, ...]) -> sp.Expr:
        if len(children) != 3:
            raise DensityError("hyper takes two lists of parameters and an argument, as in hyper((a,), (b,), z)")
        upper, lower = ([*map(self.value, n.children if n.kind == "tuple" else [n])] for n in children[:2])
        argument = self.value(children[2])
        if any(_size(part) > _LARGEST_HYPERGEOMETRIC for part in (*upper, *lower, argument) if part.is_number):
            raise DensityError(f"hyper is given a constant above {_LARGEST_HYPERGEOMETRIC:,}; rescale the formula")
        return self.limited(sp.hyper(upper, lower, argument) if argument != 0 else sp.S.One)

    def piecewise(self, pieces: tuple[Node, ...]) -> sp.Expr:
        if not pieces or any(piece.kind != "tuple" or len(piece.children) != 2 for piece in pieces):
            raise DensityError("Piecewise takes pairs, as in Piecewise((exp(-z), z > 0), (0, True))")
        pairs = [(self.value(piece.children[0]), self.condition(piece.children[1])) for piece in pieces]
        return self.limited(build.piecewise(pairs))
