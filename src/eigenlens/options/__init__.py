"""Each option declared once, in groups, for Python, the command and any other face. Nothing here imports NumPy."""

from eigenlens.options.declaration import Declaration, OptionGroup, flag, option
from eigenlens.options.groups import Computing, Correcting, FileOptions, Preparing, Reading, SingleSteps
from eigenlens.options.repeat import command_text, default_folder, input_paths
from eigenlens.options.run import PROJECTING, Options, every_declaration

__all__ = [
    "PROJECTING",
    "Computing",
    "Correcting",
    "Declaration",
    "FileOptions",
    "OptionGroup",
    "Options",
    "Preparing",
    "Reading",
    "SingleSteps",
    "command_text",
    "default_folder",
    "every_declaration",
    "flag",
    "input_paths",
    "option",
]
