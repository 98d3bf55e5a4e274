"""Tail recursion elimination.

The answer to docs/course/assignments/tre.md.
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
    places = [at for at, it in enumerate(block["insts"]) if it["op"] == "call" and it["callee"] == function["name"]]
    if not places or block["terminator"]["op"] != "return":
        return None
    call, *after = block["insts"][places[-1] :]
    result, returned = call["results"][0]["name"], block["terminator"]["args"]
    if any(inst["op"] not in [*IDENTITIES, "sub", "shl", "shr"] for inst in after):
        return None
    users = [inst for inst in after for arg in inst["args"] if arg == result]
    if not users:
        return Tail(block, call, None) if returned == [result] else None
    is_last_step = users[0]["op"] in IDENTITIES and returned == [users[0]["results"][0]["name"]]
    return Tail(block, call, users[0]) if len(users) == 1 and is_last_step else None


def make_loop(function: ir.Function, tails: list[Tail]) -> None:
    """Turn the calls into jumps to the old entry block, which takes the parameters over."""
    names, header = ir.Names(function), function["blocks"][0]
    op = next((tail.combine["op"] for tail in tails if tail.combine), "add")
    total = names.value("total", "int")

    def accumulate(block: ir.Block, operand: ir.Operand) -> str:
        result = names.value("total", "int")
        block["insts"].append(ir.instruction(op, [total["name"], operand], result))
        return result["name"]

    for block, call, combine in tails:
        if not combine or combine["op"] == op:
            block["insts"] = [inst for inst in block["insts"] if inst is not call and inst is not combine]
            others = [arg for arg in combine["args"] if arg != call["results"][0]["name"]] if combine else []
            carried = accumulate(block, others[0]) if others else total["name"]
            block["terminator"] = ir.jump(header["name"], [*call["args"], carried])
    for block in function["blocks"]:
        if block["terminator"]["op"] == "return":
            block["terminator"]["args"] = [accumulate(block, block["terminator"]["args"][0])]

    header["params"] = [*function["params"], total]
    function["params"] = [names.value("first", param["type"]) for param in function["params"]]
    args: list[ir.Operand] = [param["name"] for param in function["params"]]
    start = ir.jump(header["name"], [*args, ir.integer(IDENTITIES[op])])
    function["blocks"].insert(0, ir.block(names.fresh("entry"), [], [], start))


def run(module: ir.Module) -> None:
    for function in module["functions"]:
        if tails := [tail for block in function["blocks"] if (tail := tail_of(function, block))]:
            make_loop(function, tails)


if __name__ == "__main__":
    module = ir.read()
    run(module)
    ir.write(module)
