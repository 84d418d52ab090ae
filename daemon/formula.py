"""Arithmetic on named values. A formula is parsed into known operations, and is never code."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from specvigil.common.errors import InputError
from specvigil.common.quantities import conversion_factor
from specvigil.daemon.catalogue import Entry

Compute = Callable[[Sequence[float]], float]  # from the numbers of a formula's inputs
Interval = tuple[float, float]

SIGNS = str.maketrans({"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "^": "**"})
OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
FUNCTIONS: dict[str, Callable[[float], float]] = {
    "abs": abs,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "ln": math.log,
    "log10": math.log10,
}
EXTREMES: dict[str, Callable[[list[float]], float]] = {"min": min, "max": max}
ALLOWED = (
    "A formula holds values' names, numbers with a decimal point, + - * / ^, brackets, "
    f"and {', '.join([*FUNCTIONS, *EXTREMES])}"
)
STEPS = 8  # in which an input is moved through its interval
NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


class _Term(NamedTuple):
    compute: Compute
    unit: str | None = None  # known only for values, and for their sums, extremes and sizes
    shifted: bool = False  # a term of unknown unit was added, as in turning °C into K


class Formula:
    """A checked formula. `names` gives every spelling of every value that it may use."""

    def __init__(self, text: str, names: Mapping[str, Entry]) -> None:
        self.text = text
        self.inputs: list[Entry] = []
        self._divisors: list[Compute] = []
        try:
            term = self._term(ast.parse(self._with_numbered_inputs(names), mode="eval").body)
        except (SyntaxError, RecursionError):
            raise InputError(f"the formula cannot be read. {ALLOWED}") from None
        self._compute = term.compute
        self.unit = None if term.shifted else term.unit

    def _with_numbered_inputs(self, names: Mapping[str, Entry]) -> str:
        """The text with `_0`, `_1`... for its values, whose names may hold spaces and signs."""
        known = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
        functions = "|".join([*FUNCTIONS, *EXTREMES])
        tokens = (
            rf"""(?P<quote>['"`])(?P<quoted>.*?)(?P=quote)|(?P<plain>(?:{functions})\s*\()"""
            rf"|(?P<name>{known})(?![\w.])|(?P<number>{NUMBER})|(?P<word>\w[\w.]*)|(?P<sign>\S)"
        )
        parts = []
        for token in re.finditer(tokens, self.text):
            name = token["quoted"] or token["name"] or token["word"]
            if name is None:
                parts.append(_number_or_sign(token))
                continue
            if name not in names:
                offered = ", ".join(dict.fromkeys(e.quantity.name for e in names.values()))
                if any(each.endswith(f".{name}") for each in names):
                    offered = ", ".join(each for each in names if each.endswith(f".{name}"))
                    raise InputError(f"several values are called {name!r}. Use one of: {offered}")
                raise InputError(f"there is no value {name!r}. The values are: {offered or 'none'}")
            if names[name].quantity.classes:
                raise InputError(f"{name!r} is a class, and a formula needs numbers")
            if names[name] not in self.inputs:
                self.inputs.append(names[name])
            parts.append(f"_{self.inputs.index(names[name])}")
        return " ".join(parts).replace("* *", "**")

    def _term(self, node: ast.expr) -> _Term:
        match node:
            case ast.Constant(float(number)):
                return _Term(lambda _: number)
            case ast.Name(name):
                index = int(name[1:])
                return _Term(operator.itemgetter(index), self.inputs[index].quantity.unit)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._term(operand)
            case ast.UnaryOp(ast.USub(), operand):
                term = self._term(operand)
                return term._replace(compute=lambda numbers: -term.compute(numbers))
            case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
                return self._operation(sign, self._term(left), self._term(right))
            case ast.Call(ast.Name(name), [argument]) if name in FUNCTIONS:
                function, term = FUNCTIONS[name], self._term(argument)
                unit, shifted = (term.unit, term.shifted) if name == "abs" else (None, False)
                return _Term(lambda numbers: function(term.compute(numbers)), unit, shifted)
            case ast.Call(ast.Name(name), [_, _, *_] as arguments) if name in EXTREMES:
                pick, terms = EXTREMES[name], [self._term(each) for each in arguments]
                return _in_one_unit(
                    lambda numbers: pick([t.compute(numbers) for t in terms]), terms
                )
        raise SyntaxError

    def _operation(self, sign: ast.operator, left: _Term, right: _Term) -> _Term:
        operate = OPERATORS[type(sign)]

        def compute(numbers: Sequence[float]) -> float:
            return operate(left.compute(numbers), right.compute(numbers))

        if isinstance(sign, ast.Div):
            self._divisors.append(right.compute)
        if isinstance(sign, ast.Add | ast.Sub):
            return _in_one_unit(compute, [left, right])
        return _Term(compute)

    def value(self, numbers: Sequence[float]) -> float | None:
        """Its value for the numbers of its inputs, or None if it has none, as for 1 / 0."""
        return _finite(self._compute, numbers)

    def interval(self, numbers: Sequence[float], ends: Mapping[int, Interval]) -> Interval | None:
        """Its interval, from those of some inputs. None if they let it be undefined."""
        for divisor in self._divisors:
            span = _interval_of(divisor, numbers, ends)
            if span is None or span[0] <= 0 <= span[1]:
                return None
        return _interval_of(self._compute, numbers, ends)


def _number_or_sign(token: re.Match[str]) -> str:
    if token["number"]:
        number = float(token["number"])
        if re.match(r",[0-9]", token.string[token.end() :]):
            raise InputError("write numbers with a decimal point, and with no comma in them")
        if not math.isfinite(number):
            raise InputError(f"{token['number']} is too large a number")
        return repr(number)
    text = token[0].translate(SIGNS)
    if not token["plain"] and text not in ("+", "-", "*", "/", "**", "(", ")", ","):
        raise InputError(f"the formula cannot hold {token[0]!r}. {ALLOWED}")
    return text


def _in_one_unit(compute: Compute, terms: Sequence[_Term]) -> _Term:
    """Make the term of a sum or an extreme, whose parts must be in one unit."""
    units = [term.unit for term in terms if term.unit]
    for other in units[1:]:
        if conversion_factor(units[0], other) != 1:
            raise InputError(
                f"the formula adds or compares {units[0]} and {other}. "
                "Multiply one of them by the factor that converts it"
            )
    shifted = len(units) < len(terms) or any(term.shifted for term in terms)
    return _Term(compute, units[0] if units else None, shifted)


def _finite(compute: Compute, numbers: Sequence[float]) -> float | None:
    try:
        value = compute(numbers)
    except (ArithmeticError, ValueError):
        return None
    return value if math.isfinite(value) else None


def _interval_of(
    compute: Compute, numbers: Sequence[float], ends: Mapping[int, Interval]
) -> Interval | None:
    """Find an interval, by moving each input through its own and adding up the effects.

    Values from one spectrum err together, so a sum of squares could be too narrow.
    """
    middle = _finite(compute, numbers)
    if middle is None:
        return None
    low = high = middle
    lowering, raising = list(numbers), list(numbers)
    for index, (first, last) in ends.items():
        # Not the ends alone: `abs` or a square can have its least value between them.
        inner = [first + (last - first) * step / STEPS for step in range(1, STEPS)]
        trials = [first, *inner, last]
        found = [
            _finite(compute, [*numbers[:index], each, *numbers[index + 1 :]]) for each in trials
        ]
        effects = [value - middle for value in found if value is not None]
        if len(effects) < len(found):
            return None
        low, high = low + min(0, *effects), high + max(0, *effects)
        rises = effects[-1] >= effects[0]
        lowering[index], raising[index] = (first, last) if rises else (last, first)
    # In a product, a ratio or `max`, inputs that err together do more than their effects add up to.
    for together in (lowering, raising):
        if (value := _finite(compute, together)) is None:
            return None
        low, high = min(low, value), max(high, value)
    return (low, high) if math.isfinite(high - low) else None
