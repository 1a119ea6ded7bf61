"""Rules of the source's layout that import-linter cannot state."""

import re
from collections import Counter
from pathlib import Path

import eigenlens

PACKAGE = Path(eigenlens.__file__).parent
MODULES = sorted(PACKAGE.rglob("*.py"))
MOST_MODULES = 20


def test_no_folder_has_too_many_modules():
    counts = Counter(module.parent.relative_to(PACKAGE) for module in MODULES)
    assert {folder: count for folder, count in counts.items() if count > MOST_MODULES} == {}


def test_only_the_catalogue_names_a_module_of_another_folder_in_a_string():
    """Such an import would hide from import-linter. A package may name its own modules, as its KINDS do."""
    hidden = []
    for module in MODULES:
        own = ".".join(["eigenlens", *module.parent.relative_to(PACKAGE).parts])
        for name in re.findall(r"""["'](eigenlens(?:\.\w+)+)(?::\w+)?["']""", module.read_text(encoding="utf-8")):
            if module.name != "catalogue.py" and (own == "eigenlens" or not name.startswith(own)):
                hidden.append((module.name, name))
    assert hidden == []
