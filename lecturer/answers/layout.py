"""Block layout.

The answer to docs/course/assignments/layout.md.
"""

import kelvin_ir as ir

Edge = tuple[float, str, str]


def chained(names: list[str], edges: list[Edge]) -> list[str]:
    """The order that comes of joining chains along these edges, one after another."""
    chain_of = {name: [name] for name in names}
    for _, source, target in edges:
        first, second = chain_of[source], chain_of[target]
        if first is not second and first[-1] == source and second[0] == target:
            first.extend(second)
            chain_of.update(dict.fromkeys(second, first))
    return [name for head in names if chain_of[head][0] == head for name in chain_of[head]]


def order(function: ir.Function) -> list[str]:
    """The names of its blocks in their new order, the entry first."""
    names = [block["name"] for block in function["blocks"]]
    edges = [(edge["count"], block["name"], edge["to"]) for block in function["blocks"] for edge in ir.edges(block)]
    edges.sort(key=lambda edge: -edge[0])

    def cost(tried: list[Edge]) -> float:
        layout = chained(names, tried)
        neighbours = set(zip(layout, layout[1:]))
        return sum(count for count, source, target in edges if (source, target) not in neighbours)

    while True:
        best = min([edges, *([edge, *edges[:at], *edges[at + 1 :]] for at, edge in enumerate(edges))], key=cost)
        if best is edges:
            return chained(names, edges)
        edges = best


def run(module: ir.Module) -> None:
    for function in module["functions"]:
        blocks = ir.blocks_by_name(function)
        function["blocks"] = [blocks[name] for name in order(function)]


if __name__ == "__main__":
    module = ir.read()
    run(module)
    ir.write(module)
