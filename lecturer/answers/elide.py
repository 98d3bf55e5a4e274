"""The elision decision.

The answer to docs/course/assignments/elide.md.
"""

import kelvin_ir as ir

LEAST_RATIO = 0.55


def escapes(functions: dict[str, ir.Function], function: ir.Function, handle: str) -> bool:
    """Whether a value of the function may be used once it has returned, or once the value's definition runs again."""
    for block in function["blocks"]:
        end = block["terminator"]
        if (end["op"] != "await" and handle in end["args"]) or any(handle in edge["args"] for edge in end["edges"]):
            return True
        for inst in block["insts"]:
            for place in (place for place, arg in enumerate(inst["args"]) if arg == handle):
                if inst["op"] == "call":
                    callee = functions[inst["callee"]]
                    if escapes(functions, callee, callee["params"][place]["name"]):
                        return True
                elif inst["op"] not in ("resume", "done", "result"):
                    return True
    return False


def is_worth_it(caller: ir.Function, starts: float) -> bool:
    """Whether the caller should make room for a frame that it starts so many times."""
    return "yields" not in caller or starts >= LEAST_RATIO * caller["count"]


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
