"""Read, edit and write Kelvin's IR. It needs only Python 3.9, so copy it beside your own program.

The module stays the plain dicts and lists of its JSON, which docs/ir.md describes. The types below name the keys that
most passes need, and any others are passed on as they are.

    import kelvin_ir as ir

    module = ir.read()
    for function in module["functions"]:
        ir.log(function["name"], "has", ir.function_size(function), "instructions")
    ir.write(module)
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import TypedDict, Union

VERSION = 1

Constant = dict[str, object]
"""Such as {"int": 1} or {"bool": True}."""

Operand = Union[str, Constant]
"""The name of a value, or a constant."""


class Value(TypedDict):
    """The definition of a value."""

    name: str
    type: str


class _Edge(TypedDict):
    to: str
    args: list[Operand]
    count: float


class Edge(_Edge, total=False):
    case: int | str


class _Inst(TypedDict):
    op: str
    args: list[Operand]
    results: list[Value]


class Inst(_Inst, total=False):
    callee: str
    which: str
    local: bool


class _Terminator(TypedDict):
    op: str
    args: list[Operand]
    edges: list[Edge]


class Terminator(_Terminator, total=False):
    callee: str


class _Block(TypedDict):
    name: str
    params: list[Value]
    insts: list[Inst]
    terminator: Terminator


class Block(_Block, total=False):
    cold: bool


class _Function(TypedDict):
    name: str
    params: list[Value]
    results: list[str]
    count: float
    blocks: list[Block]


class Function(_Function, total=False):
    yields: list[str]
    small: bool
    measured: bool


class Module(TypedDict):
    version: int
    main: str | None
    functions: list[Function]


def read() -> Module:
    """Read a module from standard input."""
    module: Module = json.load(sys.stdin.buffer)
    if module["version"] != VERSION:
        sys.exit(f"this is version {module['version']} of the IR, but kelvin_ir.py knows {VERSION}")
    return module


def write(module: Module) -> None:
    """Write a module to standard output."""
    print(json.dumps(module))


def log(*words: object) -> None:
    """Print to standard error, since standard output is for the module."""
    print(*words, file=sys.stderr)


def functions_by_name(module: Module) -> dict[str, Function]:
    return {function["name"]: function for function in module["functions"]}


def blocks_by_name(function: Function) -> dict[str, Block]:
    return {block["name"]: block for block in function["blocks"]}


def edges(block: Block) -> list[Edge]:
    return block["terminator"]["edges"]


def predecessors(function: Function) -> dict[str, list[Block]]:
    """For each block's name, the blocks with an edge to it."""
    found: dict[str, list[Block]] = {block["name"]: [] for block in function["blocks"]}
    for block in function["blocks"]:
        for edge in edges(block):
            found[edge["to"]].append(block)
    return found


def block_counts(function: Function) -> dict[str, float]:
    """For each block's name, how often it ran."""
    counts = {block["name"]: 0.0 for block in function["blocks"]}
    counts[function["blocks"][0]["name"]] = function["count"]
    for block in function["blocks"]:
        for edge in edges(block):
            counts[edge["to"]] += edge["count"]
    return counts


def block_size(block: Block) -> int:
    """Its instructions and its terminator."""
    return len(block["insts"]) + 1


def function_size(function: Function) -> int:
    return sum(map(block_size, function["blocks"]))


def definitions(block: Block) -> Iterator[Value]:
    """Its parameters, then the results of its instructions."""
    yield from block["params"]
    for inst in block["insts"]:
        yield from inst["results"]


def _operand_lists(block: Block) -> Iterator[list[Operand]]:
    yield from (inst["args"] for inst in block["insts"])
    yield block["terminator"]["args"]
    yield from (edge["args"] for edge in edges(block))


def uses(block: Block) -> Iterator[str]:
    """The names of the values that its instructions, its terminator and its edges use."""
    return (operand for operands in _operand_lists(block) for operand in operands if isinstance(operand, str))


def replace_uses(block: Block, replacements: Mapping[str, Operand]) -> None:
    for operands in _operand_lists(block):
        operands[:] = [replacements.get(it, it) if isinstance(it, str) else it for it in operands]


def integer(number: int) -> Constant:
    return {"int": number}


def instruction(op: str, args: Sequence[Operand], *results: Value) -> Inst:
    return {"op": op, "args": list(args), "results": list(results)}


def jump(to: str, args: Sequence[Operand] = (), count: float = 0) -> Terminator:
    return {"op": "jump", "args": [], "edges": [{"to": to, "args": list(args), "count": count}]}


def block(name: str, params: Sequence[Value], insts: Sequence[Inst], terminator: Terminator) -> Block:
    return {"name": name, "params": list(params), "insts": list(insts), "terminator": terminator}


class Names:
    """Makes names that no block or value of a function has yet."""

    def __init__(self, function: Function) -> None:
        self._taken = {value["name"] for value in function["params"]}
        for block in function["blocks"]:
            self._taken.update([block["name"]], (value["name"] for value in definitions(block)))
        self._next = 0

    def fresh(self, stem: str) -> str:
        while (name := f"{stem}_{self._next}") in self._taken:
            self._next += 1
        self._next += 1
        return name

    def value(self, stem: str, type_name: str) -> Value:
        return {"name": self.fresh(stem), "type": type_name}
