"""The hot and cold cutoffs.

The handout is docs/course/assignments/cutoffs.md. To be graded: kelvin grade cutoffs --with 'python3 cutoffs.py'
"""

import kelvin_ir as ir

HOT_PERCENT = 90
COLD_PERCENT = 99


def cutoff(blocks: list[tuple[float, int]], percent: int) -> float:
    """The lowest count among the hottest blocks that do this share of the work, given each block's count and size."""
    return 0  # Yours to write.


def run(module: ir.Module) -> None:
    counted = [(function, ir.block_counts(function)) for function in module["functions"]]
    blocks = [(counts[it["name"]], ir.block_size(it)) for function, counts in counted for it in function["blocks"]]
    hot, cold = cutoff(blocks, HOT_PERCENT), cutoff(blocks, COLD_PERCENT)
    ir.log("the cutoffs are", hot, "and", cold)
    # Yours to write: set function["small"] and block["cold"].


if __name__ == "__main__":
    module = ir.read()
    run(module)
    ir.write(module)
