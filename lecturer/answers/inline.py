"""A cost-benefit inliner.

The answer to docs/course/assignments/inline.md.
"""

import copy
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


def scale(function: ir.Function, factor: float) -> None:
    function["count"] *= factor
    for block in function["blocks"]:
        for edge in ir.edges(block):
            edge["count"] *= factor


def inline(site: Site) -> None:
    """Put a copy of the callee in the place of the call, and move the call's share of the counts there."""
    names, body = ir.Names(site.caller), copy.deepcopy(site.callee)
    share = site.runs / body["count"] if body["count"] else 0
    scale(body, share)
    scale(site.callee, max(0, 1 - share))

    call, insts = site.block["insts"][site.place], site.block["insts"]
    after = ir.block(names.fresh("after"), call["results"], insts[site.place + 1 :], site.block["terminator"])
    values = {param["name"]: arg for param, arg in zip(body["params"], call["args"])}
    labels = {block["name"]: names.fresh("copy") for block in body["blocks"]}
    counts = ir.block_counts(body)
    for block in body["blocks"]:
        for value in ir.definitions(block):
            values[value["name"]] = value["name"] = names.fresh("copied")
    for block in body["blocks"]:
        ir.replace_uses(block, values)
        for edge in ir.edges(block):
            edge["to"] = labels[edge["to"]]
        if block["terminator"]["op"] == "return":
            block["terminator"] = ir.jump(after["name"], block["terminator"]["args"], counts[block["name"]])
        block["name"] = labels[block["name"]]
    del insts[site.place :]
    site.block["terminator"] = ir.jump(body["blocks"][0]["name"], [], site.runs)
    site.caller["blocks"] += [*body["blocks"], after]


def choose(sites: list[Site], room: int) -> list[Site]:
    """The sites that are worth inlining and fit in this many instructions, the best first."""
    fitting = [site for site in sites if site.runs > 0 and ir.function_size(site.callee) <= room]
    return sorted(fitting, key=lambda site: -site.runs / ir.function_size(site.callee))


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
