"""Block layout.

The handout is docs/course/assignments/layout.md. To be graded: kelvin grade layout --with 'python3 layout.py'
"""

import kelvin_ir as ir


def order(function: ir.Function) -> list[str]:
    """The names of its blocks in their new order, the entry first."""
    return [block["name"] for block in function["blocks"]]  # Yours to write.


def run(module: ir.Module) -> None:
    for function in module["functions"]:
        blocks = ir.blocks_by_name(function)
        function["blocks"] = [blocks[name] for name in order(function)]


if __name__ == "__main__":
    module = ir.read()
    run(module)
    ir.write(module)
