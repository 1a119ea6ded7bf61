"""--help as plain columns. Drawing it as tables would take a third of the time that it may take in all."""

import re
import textwrap
from typing import Any

from eigenlens.options import Options

INDENT, WIDEST = 28, 120
# The main command's options are many, so each of these starts a group.
GROUPS = {
    "--scale": "Preparation",
    "--batch": "Batch correction",
    "--id": "Reading the data",
    "--annotate": "Meaning",
    "--kernel": "Other methods",
    "--lang": "Output",
}


def show_panel(console: Any, options: Any, panel: Any) -> None:
    """A cyclopts help formatter."""
    if not panel.entries:
        return
    has_groups = any("--batch" in entry.names for entry in panel.entries)
    width = max(min(console.width, WIDEST) - INDENT, 30)
    lines = ["Options:" if panel.title == "Parameters" else f"{panel.title}:"]
    for entry in panel.entries:
        if has_groups and entry.names[0] in GROUPS:
            lines += ["", f"{GROUPS[entry.names[0]]}:"]
        value = "|".join(entry.choices) if entry.choices else "" if entry.positional_label else entry.metavar or ""
        label = f"  {', '.join(entry.display_labels)} {value.removesuffix('...')}"
        text = textwrap.wrap(_description(entry), width)
        beside = text.pop(0) if text and len(label) < INDENT else ""
        lines += [f"{label:{INDENT}}{beside}".rstrip(), *(" " * INDENT + line for line in text)]
    print("\n".join(lines), end="\n\n")


def _description(entry: Any) -> str:
    """A subcommand's option that says nothing of itself means what it does in the main command."""
    if own := entry.description and str(entry.description.primary_renderable).strip():
        return own
    name = entry.display_labels[0].strip("-").replace("-", "_")
    shared = re.search(rf"^ *{re.escape(name)}\n +(.+)", Options.__doc__ or "", re.MULTILINE)
    return shared[1] if shared else ""
