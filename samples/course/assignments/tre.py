"""Tail recursion elimination.

The handout is docs/course/assignments/tre.md. To be graded: kelvin grade tre --with 'python3 tre.py'
"""

from __future__ import annotations

from typing import NamedTuple

import kelvin_ir as ir

IDENTITIES = {"add": 0, "mul": 1, "and": -1, "or": 0, "xor": 0}


class Tail(NamedTuple):
    """A call that can become a jump. `combine` is the instruction that uses its result, if it is not just returned."""

    block: ir.Block
    call: ir.Inst
    combine: ir.Inst | None


def tail_of(function: ir.Function, block: ir.Block) -> Tail | None:
    """The block's last call of the function itself, if that can become a jump."""
    return None  # Yours to write.


def make_loop(function: ir.Function, tails: list[Tail]) -> None:
    """Turn the calls into jumps to the old entry block, which takes the parameters over."""
    # Yours to write. `ir.Names`, `ir.block`, `ir.jump`, `ir.instruction` and `ir.integer` will help.


def run(module: ir.Module) -> None:
    for function in module["functions"]:
        if tails := [tail for block in function["blocks"] if (tail := tail_of(function, block))]:
            make_loop(function, tails)


if __name__ == "__main__":
    module = ir.read()
    run(module)
    ir.write(module)
