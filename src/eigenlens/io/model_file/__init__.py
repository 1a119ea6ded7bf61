"""The model file."""

from eigenlens.io.model_file.archive import load, save

__all__ = ["load", "save"]
