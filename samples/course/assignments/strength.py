"""The smallest useful plugin, which docs/plugins.md runs: it turns `x * 2` into `x + x`."""

import kelvin_ir as ir

module = ir.read()
for function in module["functions"]:
    for block in function["blocks"]:
        for inst in block["insts"]:
            if inst["op"] == "mul" and inst["args"][1] == ir.integer(2):
                inst["op"], inst["args"][1] = "add", inst["args"][0]
ir.write(module)
