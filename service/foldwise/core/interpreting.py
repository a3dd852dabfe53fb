"""Runs a kernel as plain Python, for an input so small that compiling would take far longer than the work.

The result has the same bits. Arrays become memoryviews, whose elements are Python's own integers and doubles, so
nothing is computed in a narrower type than numba's. Logarithms come from the C library, as numba's do. Wherever the two
could part, as in an integer too wide for its array or the larger of a NaN and a number, Python raises, and the
compiled kernel takes over from the arguments as they were.
"""

import ast
import heapq
import linecache
import math
from collections.abc import Callable
from functools import cache, partial
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Only these are interpreted. tests/core/test_interpreting.py compares each with its compiled form, bit for bit.
COMPARED = {
    "add_by_indicator", "add_by_pattern", "add_to_cells", "average_areas", "bin_forecasts", "count_cells",
    "count_pairs", "count_wins", "deal_into_bins", "find_forecasts", "find_heights", "find_leaves", "find_middles",
    "find_moments", "find_patterns", "grow", "keep_rows", "lay_draws", "list_cells", "look_up", "merge_sides",
    "multiply", "multiply_weights", "order_by_level", "part_sides", "pick_least", "rank_in_order", "read_confusion",
    "square_errors", "standardise", "sum_powers", "survey_errors", "survey_steps", "sweep_steps", "sweep_units",
    "take_away", "weigh_by_pattern", "weigh_codes",
}  # fmt: skip


class UnlikeError(Exception):
    """Python might not do here what the compiled kernel does."""


def interpret(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """After an `UnlikeError` the arguments are as they were."""
    kept = [(each, each.copy()) for each in arguments if isinstance(each, np.ndarray) and each.flags.writeable]
    try:
        return _translate(function)(*map(_as_plain, arguments))
    except Exception as error:
        for array, before in kept:
            array[...] = before
        raise UnlikeError from error


class _Lines(tuple[Any, ...]):
    """An array of several dimensions. A tuple's own arithmetic is no array's, so it has none."""

    shape: tuple[int, ...]
    __add__ = __mul__ = __rmul__ = __eq__ = __ne__ = None  # type: ignore[assignment]


def _as_plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _view(value)
    return value.item() if isinstance(value, np.generic) else value


def _view(array: NDArray[Any]) -> Any:
    if array.dtype in (np.float32, np.uint64):
        raise UnlikeError
    if array.ndim == 1:
        return array.data
    lines = _Lines(map(memoryview if array.ndim == 2 else _view, array))
    lines.shape = array.shape
    return lines


def _allocate(make: Callable[..., NDArray[Any]], *arguments: Any) -> Any:
    return _view(make(*arguments))


def _larger(one: float, other: float) -> float:
    return one if one > other else other if other > one else _either(one, other)


def _smaller(one: float, other: float) -> float:
    return one if one < other else other if other < one else _either(one, other)


def _either(one: float, other: float) -> float:
    if one != other or math.copysign(1, one) != math.copysign(1, other):
        raise UnlikeError
    return one


def _divide_by_zero(dividend: float, zero: float) -> float:
    with np.errstate(all="ignore"):
        return float(np.float64(dividend) / zero)


def _square(value: float) -> float:
    return value * value


class _Type:
    """As numpy's own, it names an array's elements and converts a number."""

    def __init__(self, name: str) -> None:
        self.dtype = np.dtype(name)
        self._largest = int(np.iinfo(name).max) if self.dtype.kind in "iu" else -1

    def __call__(self, value: float) -> Any:
        # Most conversions are of an index that fits already, and numpy is slow to find that out.
        is_kept = type(value) is int and 0 <= value <= self._largest
        return value if is_kept else self.dtype.type(value).item()


# All that a kernel may use. Any other name raises.
_BUILT_INS: dict[str, Any] = {each.__name__: each for each in (abs, bool, enumerate, float, int, len, range, slice)}
_BUILT_INS |= {"max": _larger, "min": _smaller, "_divide_by_zero": _divide_by_zero, "_square": _square}
_MATHEMATICS = {name: getattr(math, name) for name in ("exp", "inf", "isnan", "log", "log2", "nan", "sqrt")}
_MODULES = {
    heapq: heapq,
    math: SimpleNamespace(**_MATHEMATICS, frexp=math.frexp, ldexp=math.ldexp),
    np: SimpleNamespace(
        **_MATHEMATICS,
        **{name: partial(_allocate, getattr(np, name)) for name in ("arange", "empty", "zeros")},
        **{name: _Type(name) for name in ("bool_", "float64", "int32", "int64", "uint8", "uint16")},
        False_=False,
    ),
}


class _Rewriter(ast.NodeTransformer):
    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        """`a[i, j]` becomes `a[i][j]`."""
        self.generic_visit(node)
        *leading, last = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        for index in leading:
            if isinstance(index, ast.Slice):
                return _call("_unlike")
            node.value = ast.Subscript(node.value, index, ast.Load())
        node.slice = last
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id == "unsigned":
            return ast.BinOp(node.args[0], ast.BitAnd(), ast.Constant(2**64 - 1))
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Pow):
            is_square = isinstance(node.right, ast.Constant) and node.right.value == 2
            return _call("_square", node.left) if is_square else _call("_unlike")
        if not isinstance(node.op, ast.Div):
            return node
        name = f"_divisor_{id(node)}"
        divisor, test = ast.Name(name, ast.Load()), ast.NamedExpr(ast.Name(name, ast.Store()), node.right)
        return ast.IfExp(test, ast.BinOp(node.left, node.op, divisor), _call("_divide_by_zero", node.left, divisor))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        """Python's `~True` is -2."""
        return _call("_unlike") if isinstance(node.op, ast.Invert) else self.generic_visit(node)


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


@cache
def _translate(function: Callable[..., Any]) -> Callable[..., Any]:
    """With the parts that it calls. Of the other names in its file it gets the constants and the named tuples."""
    code = function.__code__
    lines = linecache.getlines(code.co_filename)
    # From its first decorator to the last line that has code, and any brackets that close after that.
    end = max(last for _, last, _, _ in code.co_positions() if last)
    while end < len(lines) and lines[end].startswith(" "):
        end += 1
    (definition,) = ast.parse("".join(lines[code.co_firstlineno - 1 : end])).body
    assert isinstance(definition, ast.FunctionDef)
    definition.decorator_list, definition.returns = [], None
    for parameter in definition.args.args:
        parameter.annotation = None
    names: dict[str, Any] = {"__builtins__": _BUILT_INS}
    for name in set(code.co_names) & set(function.__globals__):
        value = function.__globals__[name]
        if isinstance(value, ModuleType):
            names[name] = _MODULES[value]
        elif hasattr(value, "is_kernel_part"):
            names[name] = _translate(value)
        elif isinstance(value, int | float) or hasattr(value, "_fields"):
            names[name] = _as_plain(value)
    module = ast.fix_missing_locations(ast.Module([_Rewriter().visit(definition)], []))
    exec(compile(module, code.co_filename, "exec"), names)
    return names[function.__name__]  # type: ignore[no-any-return]
