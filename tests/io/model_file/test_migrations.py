import json
from pathlib import Path

import numpy as np

from eigenlens.io.model_file.migrations import migrate

NO_STEPS = dict.fromkeys(["read", "total", "log_unit", "corrected", "correction", "fitted"])
COLUMNS = {"tuple": ["a", "b"]}


def entry(kind, /, **fields):
    return {"kind": kind, "fields": fields}


def old_preparation(**slots):
    return entry("preparation", columns=COLUMNS, **NO_STEPS | slots)


def preparation(*steps, read=None):
    return entry("preparation", columns=COLUMNS, read=read, steps={"tuple": list(steps)})


def test_the_slots_of_a_preparation_become_steps_in_their_order():
    read, corrected, fitted = ({"array": name} for name in "abc")
    correction = entry("batch_correction", batch_name="day")
    old = old_preparation(read=read, total=1e4, log_unit=2.0, corrected=corrected, correction=correction, fitted=fitted)
    assert migrate(old, 1) == preparation(
        entry("step_totals", total=1e4),
        entry("step_logarithm", unit=2.0),
        entry("step_most_variable", positions=corrected),
        entry("step_batch_correction", correction=correction),
        entry("step_most_variable", positions=fitted),
        read=read,
    )


def test_only_a_null_slot_is_no_step():
    assert migrate(old_preparation(), 1) == preparation()
    assert migrate(old_preparation(log_unit=0.0), 1) == preparation(entry("step_logarithm", unit=0.0))


def test_an_entry_is_found_at_any_depth_and_the_rest_is_kept():
    def holding(inner):
        return entry("finding", kind="preparation", fields={"dict": [["key", {"tuple": [inner, None, 1.5]}]]})

    assert migrate(holding(old_preparation()), 1) == holding(preparation())


def test_a_tree_of_this_format_is_left_alone():
    tree = preparation(entry("step_totals", total=1.0))
    assert migrate(tree, 2) == tree


def test_a_kept_analysis_changes_only_in_its_preparation():
    with np.load(Path(__file__).parent / "models" / "analysis-1.npz") as archive:
        old = json.loads(archive["manifest"].tobytes())["model"]
    new = migrate(old, 1)
    steps = new["fields"].pop("preparation")["fields"]["steps"]["tuple"]
    assert [step["kind"] for step in steps] == ["step_logarithm", "step_batch_correction"]
    assert steps[1]["fields"]["correction"] == old["fields"].pop("preparation")["fields"]["correction"]
    assert new == old
