"""From SymPy expressions to forms."""

# A constant is Any, so mypy takes a form combined with one for Any too.
# mypy: disable-error-code="no-any-return"

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import reduce
from typing import Any

import sympy as sp

from credence.asymptotics import elementary
from credence.asymptotics.constants import (
    ONE,
    ZERO,
    Constant,
    as_sympy,
    constant,
    logarithm,
    require_nonzero,
    varies,
)
from credence.asymptotics.dominance import visible_lead
from credence.asymptotics.doubts import NotFinite, Unsettled, Wavers
from credence.asymptotics.elementary import HALF, IMAGINARY, big_o, cos_and_sin, exp, log, power, sign
from credence.asymptotics.forms import Field, Form, compare
from credence.asymptotics.hypergeometric import PI
from credence.asymptotics.numbers import evident_sign
from credence.asymptotics.parameters import SIGNS_THAT_SATISFY, specialised
from credence.asymptotics.special import RULES, expand_function
from credence.formulas import build
from credence.formulas.functions import Stated
from credence.formulas.symbols import Z

_NO_PIECE = "no piece of a Piecewise applies far out"


def _over(numerator: Form, denominator: Form) -> Form:
    return numerator * power(denominator, -ONE)


def _inverse(w: Form) -> Form:
    return power(w, -ONE)


def _special(name: str, w: Form) -> Form:
    return expand_function(RULES[name], getattr(sp, name), w)


def _asinh(w: Form) -> Form:
    side = sign(w) if (found := visible_lead(w)) and compare(found.monomial) > 0 else 1
    return log(w * side + power(w * w + ONE, HALF)) * side


_IDENTITIES: dict[str, Callable[..., Form]] = {
    "cos": lambda w: cos_and_sin(w)[0],
    "sin": lambda w: cos_and_sin(w)[1],
    "tan": lambda w: _over(*cos_and_sin(w)[::-1]),
    "cot": lambda w: _over(*cos_and_sin(w)),
    "sec": lambda w: _inverse(cos_and_sin(w)[0]),
    "csc": lambda w: _inverse(cos_and_sin(w)[1]),
    "sinc": lambda w: _over(cos_and_sin(w)[1], w),
    "cosh": lambda w: (exp(w) + exp(-w)) * HALF,
    "sinh": lambda w: (exp(w) - exp(-w)) * HALF,
    "sech": lambda w: _inverse(exp(w) + exp(-w)) * 2,
    "csch": lambda w: _inverse(exp(w) - exp(-w)) * 2,
    "tanh": lambda w: _inverse(exp(w * 2) + ONE) * -2 + ONE,
    "coth": lambda w: _inverse(exp(w * 2) - ONE) * 2 + ONE,
    "asinh": _asinh,
    "acosh": lambda w: log(w + power(w * w - ONE, HALF)),
    "atanh": lambda w: (log(w + ONE) - log(-w + ONE)) * HALF,
    "acoth": lambda w: log(_over(w + ONE, w - ONE)) * HALF,
    "acos": lambda w: -_special("asin", w) + PI * HALF,
    "acot": lambda w: _special("atan", _inverse(w)),
    "erfcinv": lambda w: _special("erfinv", -w + ONE),
    "factorial": lambda w: _special("gamma", w + ONE),
    "beta": lambda a, b: _over(_special("gamma", a) * _special("gamma", b), _special("gamma", a + b)),
    "binomial": lambda n, k: _over(
        _special("gamma", n + ONE), _special("gamma", k + ONE) * _special("gamma", n - k + ONE)
    ),
    "floor": elementary.floor,
    "ceiling": lambda w: -elementary.floor(-w),
    "frac": lambda w: w - elementary.floor(w),
}


class Translator:
    """Gives the forms of expressions in `variable`, and in symbols that `where` ties to it."""

    def __init__(self, variable: sp.Symbol, where: Mapping[sp.Symbol, sp.Expr] | None = None) -> None:
        self.field = Field(variable)
        self._known: dict[sp.Basic, Form] = {variable: self.field.x}
        self._variables = {variable}
        self._bind({symbol: self(value) for symbol, value in (where or {}).items()})

    def _bind(self, forms: dict[sp.Symbol, Form]) -> None:
        self._known = {self.field.variable: self.field.x} | forms
        self._variables = set(self._known)

    def __call__(self, expr: sp.Expr) -> Form:
        if expr.is_Rational:
            return self.field.term(constant(expr))
        if (form := self._known.get(expr)) is None:
            form = self._known[expr] = self._translate(expr)
        return form

    def _is_constant(self, expr: sp.Basic) -> bool:
        return self._variables.isdisjoint(expr.free_symbols)

    def _translate(self, expr: sp.Expr) -> Form:
        if expr.is_Add:
            return self.field.sum(term for argument in expr.args for term in self(argument).terms.items())
        if expr.is_Mul:
            return reduce(elementary.multiply, map(self, expr.args))
        if isinstance(expr, sp.Piecewise):
            return self._pieces(expr, self)
        if isinstance(expr, sp.Max | sp.Min):
            return reduce(lambda a, b: self._extreme(a, b, 1 if expr.func is sp.Max else -1), map(self, expr.args))
        if isinstance(expr, sp.Abs | sp.sign | sp.Heaviside | sp.re | sp.im | sp.conjugate):
            return self._part(expr)
        if isinstance(expr, sp.log) and not self._is_constant(expr):
            return self.log(expr.args[0])
        if self._is_constant(expr):
            return self._constant(expr)
        if isinstance(expr, sp.exp):
            return self.exp(expr.args[0])
        if expr.is_Pow:
            exponent = self(expr.exp)
            if (fixed := exponent.as_constant()) is not None:
                return power(self(expr.base), fixed)
            return exp(exponent * self.log(expr.base))
        return self._stated(expr) if isinstance(expr, Stated) else self._function(expr)

    def _constant(self, expr: sp.Expr) -> Form:
        expr = specialised(expr)
        if expr.has(sp.oo, -sp.oo, sp.zoo, sp.nan):
            raise NotFinite(f"the formula holds {expr}, which is not a finite number")
        if isinstance(expr, sp.log) and evident_sign(expr.args[0]) == 1:
            return self.field.term(logarithm(constant(expr.args[0])))
        return self.field.term(constant(sp.Rational(expr) if expr.is_Float else expr))

    def _fixed(self, expr: sp.Basic, of: sp.Expr) -> Any:
        if isinstance(expr, sp.Tuple):
            return [self._fixed(item, of) for item in expr]
        if (value := self(expr).as_constant()) is None or varies(value):
            raise Unsettled(f"no expansion is known for {of.func} when its parameter {expr} varies")
        return value

    def _function(self, expr: sp.Expr) -> Form:
        name, (*parameters, argument) = type(expr).__name__, expr.args
        if name in _IDENTITIES:
            return _IDENTITIES[name](*map(self, expr.args))
        if name.startswith("betainc"):
            return self._incomplete_beta(expr)
        if name not in RULES or (name in ("LambertW", "zeta") and parameters):
            raise Unsettled(f"no expansion is known for the function {name} with these arguments")
        fixed = [self._fixed(parameter, expr) for parameter in parameters]
        if name == "hyper" and len(fixed[0]) > len(fixed[1]):
            name = "2F1"
        parameters = [specialised(parameter) for parameter in parameters]
        return expand_function(RULES[name], lambda t: expr.func(*parameters, t), self(argument), *fixed)

    def _incomplete_beta(self, expr: sp.Expr) -> Form:
        a, b = (self._fixed(parameter, expr) for parameter in expr.args[:2])
        first, second = as_sympy(a), as_sympy(b)
        complete = sp.gamma(first) * sp.gamma(second) / sp.gamma(first + second)

        def integral(t: sp.Expr) -> sp.Expr:
            return t if t == 0 else complete if t == 1 else sp.betainc(first, second, 0, t)

        lower, upper = (expand_function(RULES["betainc"], integral, self(end), a, b) for end in expr.args[2:])
        return (upper - lower) * (constant(1 / complete) if isinstance(expr, sp.betainc_regularized) else ONE)

    def _stated(self, expr: Stated) -> Form:
        argument = self(expr.args[0])
        found = visible_lead(argument)
        if found and compare(found.monomial) > 0:
            point, direction = sp.oo * sign(argument), -sign(argument)
        else:
            centre = found.coefficient if found else ZERO
            point, direction = as_sympy(centre), sign(argument - centre)
        key = (expr.func, argument.key())
        if key not in self.field.memo:
            known, order = expr.asymptote(point, direction)
            outer = self._known, self._variables
            self._bind({Z: argument})
            try:
                self.field.memo[key] = self(known) + big_o(self(order))
            finally:
                self._known, self._variables = outer
        form: Form = self.field.memo[key]
        return form

    def _part(self, expr: sp.Expr) -> Form:
        argument = expr.args[0]
        if isinstance(expr, sp.sign | sp.Heaviside):
            side = elementary.signum(self(argument))
            return side if isinstance(expr, sp.sign) else (side + ONE) * HALF if side.terms else self(expr.args[1])
        if isinstance(expr, sp.Abs) and not argument.has(sp.I):
            return elementary.absolute(self(argument))
        # Every function here is real on the real axis, so the reflection principle gives the conjugate.
        form, mirrored = self(argument), self(build.substitute(argument, {sp.I: -sp.I}))
        if isinstance(expr, sp.Abs):
            return power(form * mirrored, HALF)
        if isinstance(expr, sp.conjugate):
            return mirrored
        return (form + mirrored) * HALF if isinstance(expr, sp.re) else (mirrored - form) * (IMAGINARY * HALF)

    @staticmethod
    def _extreme(first: Form, second: Form, side: int) -> Form:
        return (first + second + elementary.absolute(first - second) * side) * HALF

    def log(self, expr: sp.Expr) -> Form:
        """The logarithm, taken factor by factor so that no large exponential is ever formed."""
        if expr.has(sp.I):
            return log(self(expr))
        side, form = self._signed_log(expr)
        if side < 0:
            raise Unsettled("the formula takes the logarithm of a quantity that is negative far out")
        return form

    def _signed_log(self, expr: sp.Expr) -> tuple[int, Form]:
        if isinstance(expr, sp.exp):
            return 1, self(expr.args[0])
        if isinstance(expr, sp.Abs):
            return 1, self._signed_log(expr.args[0])[1]
        if isinstance(expr, sp.Piecewise):
            with suppress(Wavers):
                return self._signed_log(self.branch(expr))
        if expr.is_Mul:
            sides, forms = zip(*map(self._signed_log, expr.args), strict=True)
            return math.prod(sides), reduce(Form.__add__, forms)
        if expr.is_Pow:
            if expr.exp.is_Integer:
                side, form = self._signed_log(expr.base)
                return side ** abs(int(expr.exp) % 2), form * constant(expr.exp)
            return 1, self.log(expr.base) * self(expr.exp)
        form = self(expr)
        side = sign(form) or 1
        return side, log(form * side)

    def exp(self, expr: sp.Expr) -> Form:
        """The exponential. A term c·log(y) becomes the power y^c, which unlike the logarithm allows zeros in y."""
        if isinstance(expr, sp.Piecewise):
            return self._pieces(expr, self.exp)
        if expr is sp.S.NegativeInfinity:
            return self.field.term(ZERO)
        product, exponent = self.field.term(ONE), self.field.term(ZERO)
        for term in sp.Add.make_args(expr):
            try:
                exponent += self(term)
            except (Wavers, NotFinite):
                product *= self._exp_with_zeros(term)
        return product * exp(exponent)

    def _exp_with_zeros(self, term: sp.Expr) -> Form:
        factor, rest = term.as_independent(*self._variables, as_Add=False)
        fixed: Constant = self._fixed(factor, term)
        require_nonzero(fixed)
        if isinstance(rest, sp.log):
            return power(self(rest.args[0]), fixed)
        if rest.is_Add or isinstance(rest, sp.Piecewise):
            return power(self.exp(rest), fixed)
        return exp(self(term))

    def _pieces(self, expr: sp.Piecewise, form_of: Callable[[sp.Expr], Form]) -> Form:
        for position, (value, condition) in enumerate(expr.args):
            try:
                applies = self.holds(condition)
            except Wavers:
                if condition is expr.args[-1].cond or not isinstance(condition, sp.Gt | sp.Ge | sp.Lt | sp.Le):
                    raise
                share = (elementary.signum(self(condition.gts) - self(condition.lts)) + ONE) * HALF
                return form_of(value) * share + form_of(build.piecewise(expr.args[position + 1 :])) * (-share + ONE)
            if applies:
                return form_of(value)
        raise Unsettled(_NO_PIECE)

    def branch(self, expr: sp.Piecewise) -> sp.Expr:
        """The piece that applies far out."""
        for value, condition in expr.args:
            if self.holds(condition):
                return value
        raise Unsettled(_NO_PIECE)

    def holds(self, condition: sp.Basic) -> bool:
        """Whether the condition is true far out."""
        if condition in (sp.true, sp.false):
            return bool(condition)
        if isinstance(condition, sp.And | sp.Or):
            return (all if isinstance(condition, sp.And) else any)(map(self.holds, condition.args))
        if isinstance(condition, sp.Not):
            return not self.holds(condition.args[0])
        if isinstance(condition, sp.ITE):
            return self.holds(condition.args[1 if self.holds(condition.args[0]) else 2])
        if not condition.is_Relational:
            raise Unsettled(f"cannot follow the condition {condition}")
        ends = [{sp.oo: 1, -sp.oo: -1}.get(side, 0) for side in condition.args]
        side = ends[0] - ends[1] if any(ends) else sign(self(condition.lhs) - self(condition.rhs))
        return side in SIGNS_THAT_SATISFY[condition.rel_op]

    def resolved(self, expr: sp.Expr) -> sp.Expr:
        """The expression with each choice (Abs, Max, Piecewise, ...) made, unless it keeps changing."""
        if not expr.has(sp.Piecewise, sp.Max, sp.Min, sp.Abs, sp.sign, sp.Heaviside):
            return expr
        try:
            if (choice := self._choice(expr)) is not None:
                return self.resolved(choice)
        except Wavers:
            if isinstance(expr, sp.Piecewise):
                return expr
        arguments = [self.resolved(argument) for argument in expr.args]
        return -sp.oo if isinstance(expr, sp.log) and arguments[0] == 0 else build.apply(expr.func, *arguments)

    def _choice(self, expr: sp.Expr) -> sp.Expr | None:
        if isinstance(expr, sp.Piecewise):
            return self.branch(expr)
        if isinstance(expr, sp.Max | sp.Min):
            side = 1 if isinstance(expr, sp.Max) else -1
            return reduce(lambda a, b: a if sign(self(a) - self(b)) == side else b, expr.args)
        if isinstance(expr, sp.Abs) and not expr.has(sp.I):
            return sign(self(expr.args[0])) * expr.args[0]
        if isinstance(expr, sp.sign | sp.Heaviside):
            return expr.func(sign(self(expr.args[0])), *expr.args[1:])
        return None
