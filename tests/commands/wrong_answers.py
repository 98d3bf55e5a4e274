"""Bad answers to the assignments: `wrong_answers.py ASSIGNMENT KIND`. Each is the right one with a part replaced."""

import importlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "lecturer" / "answers"))
ir = importlib.import_module("kelvin_ir")
name, kind = sys.argv[1:]
answer = importlib.import_module(name)
right = dict(vars(answer))


def by_count(function):
    counts = ir.block_counts(function)
    entry, *others = counts
    return [entry, *sorted(others, key=lambda block: -counts[block])]


def smallest_first(sites, room):
    fitting = [site for site in sites if ir.function_size(site.callee) <= room]
    return sorted(fitting, key=lambda site: ir.function_size(site.callee))


def every_call(function, block):
    calls = [inst for inst in block["insts"] if inst.get("callee") == function["name"]]
    if not calls:
        return None
    block["insts"] = block["insts"][: block["insts"].index(calls[-1]) + 1]
    return answer.Tail(block, calls[-1], None)


def used_elsewhere(function):
    home = {value["name"]: block for block in function["blocks"] for value in ir.definitions(block)}
    return {used for block in function["blocks"] for used in ir.uses(block) if home.get(used) is not block}


REPLACED = {
    ("counters", "always"): {"spanning_tree": lambda arcs: arcs},
    ("counters", "lightest"): {
        "spanning_tree": lambda arcs: right["spanning_tree"]([arc._replace(weight=-arc.weight) for arc in arcs])
    },
    ("counters", "unjoined"): {
        "arcs_of": lambda it: [
            arc._replace(target=arc.target.upper()) if arc.target == answer.OUTSIDE else arc
            for arc in right["arcs_of"](it)
        ]
    },
    ("cutoffs", "always"): {"cutoff": lambda blocks, percent: float("inf")},
    ("cutoffs", "unweighed"): {
        "cutoff": lambda blocks, percent: right["cutoff"]([(it[0], 1) for it in blocks], percent)
    },
    ("layout", "always"): {"order": lambda it: [block["name"] for block in it["blocks"][:1] + it["blocks"][:0:-1]]},
    ("layout", "by-count"): {"order": by_count},
    ("inline", "always"): {"choose": lambda sites, room: sites},
    ("inline", "smallest"): {"choose": smallest_first},
    ("tre", "always"): {"tail_of": every_call},
    ("tre", "subtracting"): {"IDENTITIES": {**right.get("IDENTITIES", {}), "sub": 0}},
    ("crossing", "always"): {"crossing_values": lambda function: set()},
    ("crossing", "elsewhere"): {"crossing_values": used_elsewhere},
    ("elide", "always"): {"escapes": lambda *_: False, "is_worth_it": lambda *_: True},
    ("elide", "whenever-safe"): {"is_worth_it": lambda *_: True},
}

vars(answer).update(REPLACED[name, kind])
module = ir.read()
answer.run(module)
ir.write(module)
