"""The values that cross a suspend.

The handout is docs/course/assignments/crossing.md. To be graded: kelvin grade crossing --with 'python3 crossing.py'
"""

import kelvin_ir as ir


def reverse_postorder(function: ir.Function) -> list[ir.Block]:
    return function["blocks"]  # Yours to write.


def crossing_values(function: ir.Function) -> set[str]:
    """The names of the values that need a slot."""
    return {value["name"] for block in function["blocks"] for value in ir.definitions(block)}  # Yours to write.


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
