"""The values that cross a suspend.

The answer to docs/course/assignments/crossing.md.
"""

import kelvin_ir as ir


def reverse_postorder(function: ir.Function) -> list[ir.Block]:
    blocks, seen, postorder = ir.blocks_by_name(function), set(), []

    def visit(block: ir.Block) -> None:
        seen.add(block["name"])
        for edge in ir.edges(block):
            if edge["to"] not in seen:
                visit(blocks[edge["to"]])
        postorder.append(block)

    visit(function["blocks"][0])
    return postorder[::-1]


def crossing_values(function: ir.Function) -> set[str]:
    """The names of the values that need a slot."""
    order, before = reverse_postorder(function), ir.predecessors(function)
    # For each block: those that lead to it, and those that do so through a yield without running again.
    reaching: dict[str, set[str]] = {block["name"]: set() for block in order}
    suspended: dict[str, set[str]] = {block["name"]: set() for block in order}
    changed = True
    while changed:
        changed = False
        for block in order:
            name = block["name"]
            new_reaching, new_suspended = {name}, set()
            for source in before[name]:
                new_reaching |= reaching[source["name"]]
                new_suspended |= (reaching if source["terminator"]["op"] == "yield" else suspended)[source["name"]]
            new_suspended.discard(name)
            changed |= (new_reaching, new_suspended) != (reaching[name], suspended[name])
            reaching[name], suspended[name] = new_reaching, new_suspended
    home = {value["name"]: block["name"] for block in order for value in ir.definitions(block)}
    return {used for block in order for used in ir.uses(block) if home.get(used) in suspended[block["name"]]}


def run(module: ir.Module) -> None:
    for function in module["functions"]:
        if "yields" in function:
            needed = crossing_values(function)
            for block in function["blocks"]:
                block["insts"] = [inst for inst in block["insts"] if inst["op"] != "hold" or inst["args"][0] in needed]


if __name__ == "__main__":
    module = ir.read()
    run(module)
    ir.write(module)
