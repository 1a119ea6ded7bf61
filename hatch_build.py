"""Puts the charts' script in the package, so that a first run, or one with no writable cache, need not make it."""

import runpy
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleHook(BuildHookInterface):
    def initialize(self, version, build_data):
        bundle = runpy.run_path(str(Path(self.root, "src", "eigenlens", "report", "bundle.py")))
        bundle["PACKAGED"].write_text(bundle["make_bundle"](), encoding="utf-8")
        build_data["artifacts"].append(bundle["PACKAGED"].relative_to(self.root).as_posix())
