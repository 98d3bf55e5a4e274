"""The hot and cold cutoffs.

The answer to docs/course/assignments/cutoffs.md.
"""

import kelvin_ir as ir

HOT_PERCENT = 90
COLD_PERCENT = 99


def cutoff(blocks: list[tuple[float, int]], percent: int) -> float:
    """The lowest count among the hottest blocks that do this share of the work, given each block's count and size."""
    total, done = sum(count * size for count, size in blocks), 0.0
    for count, size in sorted(blocks, reverse=True):
        done += count * size
        if 100 * done >= percent * total:
            return count
    return 0


def run(module: ir.Module) -> None:
    counted = [(function, ir.block_counts(function)) for function in module["functions"]]
    blocks = [(counts[it["name"]], ir.block_size(it)) for function, counts in counted for it in function["blocks"]]
    hot, cold = cutoff(blocks, HOT_PERCENT), cutoff(blocks, COLD_PERCENT)
    for function, counts in counted:
        function["small"] = max(counts.values()) < hot
        for block in function["blocks"]:
            block["cold"] = counts[block["name"]] < cold


if __name__ == "__main__":
    module = ir.read()
    run(module)
    ir.write(module)
