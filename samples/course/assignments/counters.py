"""Counters on a spanning tree.

The handout is docs/course/assignments/counters.md. To be graded: kelvin grade counters --with 'python3 counters.py'
"""

from typing import NamedTuple

import kelvin_ir as ir

OUTSIDE = "the callers"


class Arc(NamedTuple):
    """A block that holds a counter, and the two nodes that it joins."""

    block: str
    source: str
    target: str
    weight: float


def arcs_of(function: ir.Function) -> list[Arc]:
    counts, before = ir.block_counts(function), ir.predecessors(function)
    arcs = []
    for block in function["blocks"]:
        if any(inst["op"] == "count" for inst in block["insts"]):
            name, edges = block["name"], ir.edges(block)
            source = before[name][0]["name"] if before[name] else OUTSIDE
            arcs.append(Arc(name, source, edges[0]["to"] if edges else OUTSIDE, counts[name]))
    return arcs


def spanning_tree(arcs: list[Arc]) -> list[Arc]:
    """The arcs that need no counter."""
    return []  # Yours to write.


def run(module: ir.Module) -> None:
    for function in module["functions"]:
        blocks = ir.blocks_by_name(function)
        for arc in spanning_tree(arcs_of(function)):
            blocks[arc.block]["insts"].clear()


if __name__ == "__main__":
    module = ir.read()
    run(module)
    ir.write(module)
