"""Run a program, and estimate the rounding error of its result as it goes.

Each step has a value and, to first order, an absolute error in units of the last place. None stands for "about the
size of the value itself", which products and sums of one sign preserve; most densities then cost nothing to track.
A step that cannot vouch for its value (the logarithm of a number that overflowed) gives nan, and `settle` redoes those
elements with more bits or more range.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import gmpy2
import numpy as np

from credence.formulas import special
from credence.formulas.arithmetic import DOUBLES, SMALLEST_DOUBLE, Arithmetic, Array, Mpfr, Mpmath, rounded_up
from credence.formulas.program import Program, Step

MOST_BITS = 1 << 17
_BITS_FOR_NAN = 1 << 13
Allowed = Callable[[Array, Array], Array]
"""From the log₂ sizes of some elements, and which they are: the log₂ of the error that will do."""
_RELATIONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne
}  # fmt: skip
_OPERATORS: dict[str, Callable[..., Array]] = {
    "add": operator.add, "accumulate": operator.add, "multiply": operator.mul, "abs": abs, "square": lambda x: x * x,
    "both": operator.and_, "either": operator.or_, "select": np.where,
}  # fmt: skip
_KEEP_RELATIVE_ERROR = {"accumulate", "multiply", "square", "abs", "log1p", "larger", "smaller"}
_SMALL_SLOPE = {"atan", "asinh", "tanh", "erf", "sin", "cos"}


def run(program: Program, arithmetic: Arithmetic, inputs: Sequence[Array]) -> list[Array]:
    """The outputs, with no check of their accuracy. Call it inside `arithmetic.active()`."""
    values = _constants(program, arithmetic)
    for slot, step in enumerate(program.steps):
        if step.operation != "constant":
            values[slot] = _value(step, [values[i] for i in step.arguments], arithmetic, inputs)
    return [values[slot] for slot in program.outputs]


def run_tracked(
    program: Program, arithmetic: Arithmetic, inputs: Sequence[Array], guard: bool = True
) -> tuple[Array, Array]:
    """The first output and its error. Without `guard`, the caller must learn of overflow and underflow otherwise."""
    values = _constants(program, arithmetic)
    errors: list[Array] = [None] * len(values)
    for slot, step in enumerate(program.steps):
        if step.operation == "constant":
            continue
        arguments = [values[i] for i in step.arguments]
        values[slot] = value = _value(step, arguments, arithmetic, inputs)
        known = [errors[i] for i in step.arguments]
        errors[slot] = _error(step, value, arguments, known, arithmetic)
        if guard and slot in program.fragile and np.any(lost := _is_lost(step, value, arguments, known, arithmetic)):
            values[slot] = np.where(lost, math.nan * abs(value), value)
    value, error = values[program.outputs[0]], errors[program.outputs[0]]
    return value, abs(value) if error is None else error


def _constants(program: Program, arithmetic: Arithmetic) -> list[Any]:
    key = type(arithmetic), arithmetic.bits
    if key not in program.constants:
        program.constants[key] = [
            np.array([arithmetic.number(step.detail)], arithmetic.dtype) if step.operation == "constant" else None
            for step in program.steps
        ]
    return list(program.constants[key])


def _value(step: Step, arguments: list[Array], arithmetic: Arithmetic, inputs: Sequence[Array]) -> Array:
    match step.operation:
        case "input":
            return inputs[step.detail]
        case operation if operation in _OPERATORS:
            return _OPERATORS[operation](*arguments)
        case "power":
            if step.detail.is_Rational and step.detail.q == 2 and step.detail.p == 1:
                return arithmetic.function("sqrt")(arguments[0])
            return arithmetic.power(arguments[0], int(step.detail) if step.detail.is_Integer else arguments[1])
        case "larger" | "smaller":
            a, b = arguments
            return np.where((a > b if step.operation == "larger" else a < b) | (a != a), a, b)
        case "logaddexp":
            return _logaddexp(arguments[0], arguments[1], arithmetic)
        case "compare":
            return _RELATIONS[step.detail](arguments[0], 0)
        case "stated":
            values = step.detail.evaluate(np.asarray(arguments[0], float))
            return values if arithmetic is DOUBLES else arithmetic.numbers(values.tolist())
        case "complex":
            expr, symbols = step.detail
            return _through_complex(expr, symbols, arguments, arithmetic)
    if step.operation == "call" and arithmetic is DOUBLES:
        arguments = [x[0] if x.shape == (1,) else x for x in arguments[:-1]] + arguments[-1:]
    return arithmetic.function(step.detail or step.operation)(*arguments)


def _logaddexp(a: Array, b: Array, arithmetic: Arithmetic) -> Array:
    if arithmetic is DOUBLES:
        return np.logaddexp(a, b)
    top: Array = np.where(a > b, a, b)
    gap = np.where(a == b, abs(arithmetic.number(0)), abs(a - b))
    close = ~(gap > arithmetic.bits) | (top == 0)
    top[close] += arithmetic.function("log1p")(arithmetic.function("exp")(-gap[close]))
    return top


def _through_complex(expr: Any, symbols: Any, arguments: list[Array], arithmetic: Arithmetic) -> Array:
    if arithmetic is DOUBLES:
        return math.nan * sum(arguments)
    other = Mpmath(arithmetic.bits + 32)

    def one(*point: Any) -> Any:
        value = special.complex_value(other.context, expr, dict(zip(symbols, map(other.number, point), strict=True)))
        return arithmetic.number(other.context.re(value))

    return np.frompyfunc(one, len(arguments), 1)(*arguments)


def _is_lost(step: Step, value: Array, arguments: list[Array], known: list[Array], arithmetic: Arithmetic) -> Array:
    """Where this step makes much of an argument that had overflowed, underflowed or cancelled to 0."""
    if step.operation == "multiply":
        if isinstance(arithmetic, Mpmath):
            return False
        a, b = (arithmetic.log2_size(x) for x in arguments)
        large, small = np.maximum(a, b), np.minimum(a, b)
        least, moderate = (-990, 64) if arithmetic is DOUBLES else (-(1 << 29), 1 << 24)
        return ((large == math.inf) & (small < -moderate)) | ((small < least) & (large > moderate))
    last = 0 if step.operation == "power" else -1
    size, error = abs(arguments[last]), known[last]
    if step.operation == "call":
        overflowed = (size == math.inf) | ((abs(value) == math.inf) & step.detail.startswith("log_scaled"))
        return overflowed & (not isinstance(arithmetic, Mpmath))
    if isinstance(arithmetic, Mpmath):
        return error is not None and step.operation != "log1p" and (size == 0) & (error != 0)
    if step.operation == "log1p":
        return size == math.inf
    return (size == math.inf) | (size < SMALLEST_DOUBLE if arithmetic is DOUBLES else size == 0)


def _times(weight: Array, error: Array) -> Array:
    """A product in which 0 wins over infinity."""
    return np.where((weight == 0) | (error == 0), 0, weight * error)


def _error(step: Step, value: Array, arguments: list[Array], known: list[Array], arithmetic: Arithmetic) -> Array:
    operation = step.operation
    if operation == "input":
        return None
    if all(error is None for error in known):
        if operation in _KEEP_RELATIVE_ERROR or operation in ("select", "both", "either"):
            return None
        if operation == "power" and step.detail.is_Rational and abs(step.detail.p) <= 4 * step.detail.q:
            return None
    if operation in ("compare", "both", "either", "select"):
        return _error_of_choice(operation, value, arguments, known, arithmetic)
    errors = [abs(x) if error is None else error for x, error in zip(arguments, known, strict=True)]
    size, a, error = abs(value), arguments[0], errors[0]
    match operation:
        case "add" | "accumulate":
            return error + errors[1]
        case "multiply":
            return error * abs(arguments[1]) + errors[1] * abs(a)
        case "square":
            return 2 * error * abs(a)
        case "abs":
            return error
        case "larger" | "smaller":
            return np.where(value == a, error, errors[1])
        case "exp":
            return _times(size, 1 + error)
        case "expm1":
            return size + _times(value + 1, error)
        case "log1p":
            return size + arithmetic.divide(error, 1 + a)
        case "logabs":
            return size + _relative(a, known[0], arithmetic)
        case "power":
            return _times(size, 1 + abs(arguments[1]) * _relative(a, known[0], arithmetic))
        case "logaddexp":
            terms = zip(arguments, errors, strict=True)
            return size + sum(np.where(value - x > arithmetic.bits, 0, e) for x, e in terms)
    return _error_of_call(step, size, arguments[-1], known[-1], arithmetic)


def _relative(x: Array, error: Array | None, arithmetic: Arithmetic) -> Array:
    return 1 if error is None else np.where(error == 0, 0, arithmetic.divide(error, abs(x)))


def _error_of_call(step: Step, size: Array, x: Array, known: Array | None, arithmetic: Arithmetic) -> Array:
    """From a bound on the slope. Special functions are allowed a few units of error of their own."""
    name, error = step.detail if step.operation == "call" else step.operation, abs(x) if known is None else known
    if name == "sign":
        return _doubt(x, known, arithmetic)
    if name in ("sin", "cos"):
        return size + error
    if name in _SMALL_SLOPE:
        return size + arithmetic.divide(error, 1 + abs(x))
    if name in ("log_erfc", "stated", "complex"):
        return 4 * (1 + size) * (1 + arithmetic.divide(error, 1 + abs(x)))
    if name.startswith("log"):
        return 8 * (1 + size) * (1 + _relative(x, known, arithmetic))
    return 8 * (1 + size) * (1 + error + _relative(x, known, arithmetic))


def _doubt(difference: Array, error: Array | None, arithmetic: Arithmetic) -> Array:
    """Nan where rounding hides the sign of `difference`, else 0."""
    clear = difference == difference
    if error is not None:
        clear &= ~(arithmetic.log2_size(error) - arithmetic.bits + 3 > arithmetic.log2_size(difference))
    return np.where(clear, 0.0, math.nan)


def _error_of_choice(
    operation: str, value: Array, arguments: list[Array], known: list[Array], arithmetic: Arithmetic
) -> Array:
    if operation == "compare":
        return _doubt(arguments[0], known[0], arithmetic)
    if operation != "select":
        return known[0] + known[1]
    first, second = (abs(value) if error is None else error for error in known[1:])
    return np.where(arguments[0], first, second) + known[0]


def log2_errors(errors: Array, arithmetic: Arithmetic) -> Array:
    """log₂ of the absolute errors that `run_tracked` reported."""
    if arithmetic is not DOUBLES:
        errors = errors + abs(arithmetic.number(0))  # some are plain zeros
    return arithmetic.log2_size(errors) - arithmetic.bits + 1


def settle(
    program: Program,
    inputs: Callable[[Arithmetic, Array], Sequence[Array]],
    bits: Array,
    allowed: Allowed,
    most_bits: int = MOST_BITS,
    keep_range: bool = False,
) -> tuple[Array, Array]:
    """Run each element with more and more bits until its error is allowed. Returns MPFR values and log₂ errors.

    `inputs(arithmetic, elements)` gives the inputs of some elements, and `bits` is where each starts. An element that
    never gets there is nan, unless it only lies too near the edge of a branch to tell the side; then its error is nan.
    With `keep_range`, values that MPFR cannot hold come as mpmath numbers.
    """
    values, errors = np.empty(len(bits), object), np.full(len(bits), math.inf)
    bits, wide, pending = np.array(bits, float), np.zeros(len(bits), bool), np.arange(len(bits))
    first_bits = bits.copy()
    while pending.size:
        distinct, index = np.unique(32 * np.ceil(bits[pending] / 32), return_inverse=True)
        kinds = np.array([rounded_up(b) for b in distinct])[index] * np.where(wide[pending], -1, 1)
        again = []
        for kind in np.unique(kinds).tolist():
            chosen, arithmetic = pending[kinds == kind], Mpfr(kind) if kind > 0 else Mpmath(-kind)
            with arithmetic.active():
                value, error = np.broadcast_arrays(
                    *run_tracked(program, arithmetic, inputs(arithmetic, chosen)), chosen
                )[:2]
                size, error = arithmetic.log2_size(value), log2_errors(error, arithmetic)
                values[chosen] = value if kind > 0 or keep_range else Mpfr(-kind).numbers(value)
                if keep_range and kind > 0:
                    size = np.where(np.isinf(size), math.nan, size)
                short = np.where(size == math.inf, 0, error - allowed(size, chosen))
                done = (short <= 0) & ~np.isnan(size)
            errors[chosen] = np.where(size == math.inf, -math.inf, error)
            values[chosen[short > 0]] = gmpy2.nan()
            # An error near the size of the value is no guide to the bits that are missing.
            lost = ~(error < np.maximum(size, 0) - 8)
            extra = np.where(lost, abs(kind), short + 8)
            bits[chosen] = abs(kind) + np.where(np.isnan(size) & (kind > 0), 0, extra)
            wide[chosen] |= np.isnan(size)
            hopeless = np.isnan(size) & (bits[chosen] > first_bits[chosen] + _BITS_FOR_NAN)
            again.append(chosen[~done & ~hopeless & (bits[chosen] <= most_bits)])
        pending = np.concatenate(again)
    return values, errors
