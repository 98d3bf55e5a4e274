"""A cost-benefit inliner.

The handout is docs/course/assignments/inline.md. To be graded: kelvin grade inline --with 'python3 inline.py'
"""

from typing import NamedTuple

import kelvin_ir as ir

GROWTH_PERCENT = 25


class Site(NamedTuple):
    """A call, which is the instruction at `place` in its block."""

    caller: ir.Function
    block: ir.Block
    place: int
    callee: ir.Function
    runs: float


def sites_of(module: ir.Module) -> list[Site]:
    functions, sites = ir.functions_by_name(module), []
    for caller in module["functions"]:
        counts = ir.block_counts(caller)
        for block in caller["blocks"]:
            for place, inst in enumerate(block["insts"]):
                if inst["op"] == "call":
                    sites.append(Site(caller, block, place, functions[inst["callee"]], counts[block["name"]]))
    return sites


def inline(site: Site) -> None:
    """Put a copy of the callee in the place of the call, and move the call's share of the counts there."""
    # Yours to write. `copy.deepcopy`, `ir.Names`, `ir.replace_uses`, `ir.block` and `ir.jump` will help.


def choose(sites: list[Site], room: int) -> list[Site]:
    """The sites that are worth inlining and fit in this many instructions, the best first."""
    return []  # Yours to write.


def run(module: ir.Module) -> None:
    room = sum(map(ir.function_size, module["functions"])) * GROWTH_PERCENT // 100
    # Inlining moves instructions and changes counts, so the sites are found afresh each time.
    while chosen := choose(sites_of(module), room):
        room -= ir.function_size(chosen[0].callee)
        inline(chosen[0])


if __name__ == "__main__":
    module = ir.read()
    run(module)
    ir.write(module)
