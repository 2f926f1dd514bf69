"""The one expression language: for constraints, fields, metrics, costs and columns.

simpleeval walks Python's syntax tree, of which only arithmetic, comparisons and named functions get that far. All
values are floats or arrays of them, and nothing loops, so the work is at most the text's length times the data's.
"""

import ast
import functools
import re
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bo_tuner.core.errors import InputError, suggest

MOST_CHARACTERS = 1000
MOST_DEPTH = 100

Functions = Mapping[str, Callable[..., Any]]
Arities = Mapping[str, tuple[int, int]]  # by function, the fewest and the most arguments

# Functions that make one number of many. Those who evaluate them say how.
OVER_ARRAYS: Arities = dict.fromkeys(("sum", "mean", "rms", "std", "norm", "min", "max"), (1, 1))
OVER_TIME: Arities = {
    **dict.fromkeys(("mean", "rms", "std", "min", "max", "integral", "initial", "final"), (1, 1)),
    **{"overshoot": (2, 2), "rise_time": (2, 2), "settling_time": (2, 3)},
}

_ONE_ARGUMENT: Functions = {
    **{name: getattr(np, name) for name in ("abs", "sqrt", "exp", "log", "log10", "sign", "sin", "cos", "tan", "tanh")},
    **{"degrees": np.degrees, "radians": np.radians, "missing": lambda x: 1.0 * np.isnan(x)},
}
_ELEMENTWISE: Functions = {
    **_ONE_ARGUMENT,
    **{"hypot": np.hypot, "atan2": np.arctan2, "clip": np.clip},
    "min of": lambda *values: functools.reduce(np.minimum, values),
    "max of": lambda *values: functools.reduce(np.maximum, values),
}
_ARITIES: Arities = {
    **dict.fromkeys(_ONE_ARGUMENT, (1, 1)),
    **{"hypot": (2, 2), "atan2": (2, 2), "clip": (3, 3), "min": (2, MOST_CHARACTERS), "max": (2, MOST_CHARACTERS)},
}
_OPERATORS: dict[type, Any] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Mod: np.mod},
    **{ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive, ast.Not: lambda x: _truth(np.equal, x, 0.0)},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal, ast.And: np.logical_and, ast.Or: np.logical_or},
}
# A name may hold dots and brackets, as ROS's do. Any other goes between backticks.
_NAME = re.compile(r"`[^`]+`|(?<![\w.])[^\W\d]\w*(?:\.\w+|\[[^\]]*\])*")
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u00d7": "*", "\u00b7": "*", "\u2264": "<=", "\u2265": ">="})
_HINTS = {"^": "A power is written **", ",": "Write decimals with a point", "&": "Write `and`", "|": "Write `or`"}


@dataclass(frozen=True)
class Expression:
    """Made by `parse`. It needs a value for each of its `names`, and for the text of each of its `reductions`.

    Those are its outermost calls that make one number of many, each with the names inside it.
    """

    text: str
    names: tuple[str, ...]
    reductions: tuple["Expression", ...]
    tree: ast.expr = field(compare=False, repr=False)

    @property
    def all_names(self) -> list[str]:
        return list(dict.fromkeys([*self.names, *(name for part in self.reductions for name in part.names)]))

    @property
    def is_comparison(self) -> bool:
        """Whether its value is true or false."""
        return isinstance(self.tree, ast.Compare | ast.BoolOp) or isinstance(getattr(self.tree, "op", None), ast.Not)

    def evaluate(
        self, values: Mapping[str, Any], functions: Mapping[str, Any] = {}, subtract: Any = np.subtract
    ) -> Any:
        """Element by element, where true is 1. It is NaN or infinite where the arithmetic fails."""
        evaluator = _evaluator()
        evaluator.names, evaluator.functions = values, {**_ELEMENTWISE, **functions}
        evaluator.operators[ast.Sub] = subtract
        try:
            with np.errstate(all="ignore"):
                return evaluator.eval(self.text, self.tree)
        finally:
            evaluator.names = evaluator.functions = evaluator.operators[ast.Sub] = {}  # they hold large arrays

    def unknown(self, name: str, kind: str, known: Iterable[str]) -> str:
        """The sentence for a name in it that is no `kind`, such as signal."""
        place = f" in '{self.text}'" * (self.text != name)
        return f"there is no {kind} '{name}'{place}. {suggest(name, known)}"


def parse(text: str, reductions: Mapping[str, tuple[int, int]] = {}) -> Expression:
    """Raises `InputError`, with a text that follows the place of the expression."""
    return _parse(text, tuple(reductions.items()))


@functools.lru_cache(maxsize=1024)
def _parse(text: str, reductions: tuple[tuple[str, tuple[int, int]], ...]) -> Expression:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"an expression has at most {MOST_CHARACTERS:,} characters, not {len(text):,}")
    return _Parser(re.sub(r"\s", " ", text.translate(_TYPOGRAPHY)).strip(), dict(reductions)).parse()


class _Parser:
    """Python parses the text with each name masked by as many x's, so that places in the two agree."""

    def __init__(self, text: str, reductions: Arities) -> None:
        self._text, self._arities = text, reductions
        self._reductions: dict[str, Expression] = {}

    def parse(self) -> Expression:
        masked = _NAME.sub(lambda name: name[0] if name[0] in ("and", "or", "not") else "x" * len(name[0]), self._text)
        if stray := re.search(r"[^\w .,+\-*/%<>=!()]", masked, re.ASCII):
            raise self._error(stray.start(), f"'{stray[0]}' has no meaning here", stray[0])
        try:
            with warnings.catch_warnings(action="ignore"):  # of such as `1and 2`
                tree = ast.parse(masked, mode="eval").body
        except (SyntaxError, RecursionError, MemoryError) as error:
            cause = "is not complete" if not getattr(error, "offset", 0) else "cannot be read"
            raise self._error(max((getattr(error, "offset", 0) or len(masked)) - 1, 0), f"this {cause}") from None
        names: dict[str, None] = {}
        tree = self._checked(tree, names, 0, is_reduced=False)
        return Expression(self._text, tuple(names), tuple(self._reductions.values()), tree)

    def _checked(self, node: ast.expr, names: dict[str, None], depth: int, is_reduced: bool) -> ast.expr:
        """A new tree, so that nothing which is not listed here can be in it."""

        def inner(child: ast.expr) -> ast.expr:
            return self._checked(child, names, depth + 1, is_reduced)

        if depth > MOST_DEPTH:
            raise self._error(node.col_offset, f"it is nested deeper than the limit of {MOST_DEPTH} levels")
        match node:
            case ast.Constant(value=int() | float()) if re.fullmatch(r"[\d.eE+-]+", self._source(node)):
                return ast.Constant(float(self._source(node)))
            case ast.Name():
                names[name := self._source(node).strip("`")] = None
                return ast.Name(name)
            case ast.UnaryOp(op=op) if type(op) in _OPERATORS:
                return ast.UnaryOp(op, inner(node.operand))
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                return ast.BinOp(inner(node.left), op, inner(node.right))
            case ast.BoolOp():
                return ast.BoolOp(node.op, list(map(inner, node.values)))
            case ast.Compare():
                return ast.Compare(inner(node.left), node.ops, list(map(inner, node.comparators)))
            case ast.Call(func=ast.Name(), keywords=[]):
                function = self._function(node)
                if is_reduced or function not in self._arities:
                    return ast.Call(ast.Name(function), list(map(inner, node.args)), [])
                inside: dict[str, None] = {}
                tree, text = self._checked(node, inside, depth, is_reduced=True), self._source(node)
                self._reductions[text] = Expression(text, tuple(inside), (), tree)
                return ast.Name(text)
        source = self._source(node)
        raise self._error(node.col_offset, f"'{source}' is not arithmetic", "," * isinstance(node, ast.Tuple))

    def _function(self, call: ast.Call) -> str:
        name, count = self._source(call.func), len(call.args)
        forms = [arities[name] for arities in (self._arities, _ARITIES) if name in arities]
        if not forms:
            hint = suggest(name, [*self._arities, *_ARITIES]).rstrip(".")
            raise self._error(call.col_offset, f"there is no function '{name}' here. {hint}")
        fewest, most = forms[0][0], forms[-1][1]
        if not fewest <= count <= most:
            wanted = fewest if fewest == most else f"{fewest} or {'more' if most > fewest + 1 else most}"
            raise self._error(call.col_offset, f"{name} takes {wanted} argument{'s' * (most > 1)}, not {count}")
        return f"{name} of" if name in ("min", "max") and count > 1 else name

    def _source(self, node: ast.expr) -> str:
        return self._text[node.col_offset : node.end_col_offset]

    def _error(self, index: int, cause: str, mark: str = "") -> InputError:
        hint = f". {_HINTS[mark]}" if mark in _HINTS else ""
        return InputError(f"at character {index + 1} of '{self._text:.200}': {cause}{hint}")


def _truth(test: Any, left: Any, right: Any) -> Any:
    """1 or 0, and NaN if a side is, so that a missing number does not pass for false."""
    return np.where(np.isnan(left) | np.isnan(right), np.nan, test(left, right))


_thread = threading.local()


def _evaluator() -> Any:
    if hasattr(_thread, "evaluator"):
        return _thread.evaluator
    from simpleeval import SimpleEval  # which the guard does without

    evaluator = _thread.evaluator = SimpleEval(dict(_OPERATORS), {}, {})

    # Its own take the truth of a whole array.
    def compare(node: ast.Compare) -> Any:
        left, result = evaluator._eval(node.left), 1.0
        for test, right in zip(node.ops, map(evaluator._eval, node.comparators), strict=True):
            left, result = right, result * _truth(_OPERATORS[type(test)], left, right)
        return result

    def combine(node: ast.BoolOp) -> Any:
        return functools.reduce(functools.partial(_truth, _OPERATORS[type(node.op)]), map(evaluator._eval, node.values))

    evaluator.nodes |= {ast.Compare: compare, ast.BoolOp: combine}
    return evaluator
