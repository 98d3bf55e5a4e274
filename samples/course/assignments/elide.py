"""The elision decision.

The handout is docs/course/assignments/elide.md. To be graded: kelvin grade elide --with 'python3 elide.py'
"""

import kelvin_ir as ir


def escapes(functions: dict[str, ir.Function], function: ir.Function, handle: str) -> bool:
    """Whether a value of the function may be used once it has returned, or once the value's definition runs again."""
    return True  # Yours to write.


def is_worth_it(caller: ir.Function, starts: float) -> bool:
    """Whether the caller should make room for a frame that it starts so many times."""
    return True  # Yours to write.


def run(module: ir.Module) -> None:
    functions = ir.functions_by_name(module)
    for function in module["functions"]:
        counts = ir.block_counts(function)
        for block in function["blocks"]:
            for inst in block["insts"]:
                if inst["op"] == "start" and not escapes(functions, function, inst["results"][0]["name"]):
                    inst["local"] = is_worth_it(function, counts[block["name"]])


if __name__ == "__main__":
    module = ir.read()
    run(module)
    ir.write(module)
