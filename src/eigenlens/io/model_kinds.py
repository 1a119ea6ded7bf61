"""The only classes that a model file may hold, under names that never change.

A class may move, and its line follows it. A new field needs a default, so that older files still load.
Removing or renaming a field needs a new `model_file.FORMAT_VERSION`.
"""

KINDS = {
    "finding": "eigenlens.findings:Finding",
    "standardiser": "eigenlens.blocks.standardiser:Standardiser",
    "plan": "eigenlens.solvers.planner:Plan",
    "decomposition": "eigenlens.model:Decomposition",
    "pca": "eigenlens.estimators.pca:PCA",
}
