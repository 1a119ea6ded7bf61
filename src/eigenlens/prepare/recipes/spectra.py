"""Spectra, which are only centred. Which of --snv and --derivative helps depends on the instrument and the question."""

from eigenlens.options import Preparing
from eigenlens.prepare.recipes.clues import Clues, Evidence
from eigenlens.prepare.treatment import Treatment


def evidence(clues: Clues) -> Evidence:
    return "clear" if clues.sample.schema.hint == "spectrum" else None


def treatment(clues: Clues, options: Preparing) -> Treatment:
    return Treatment(scale=None if clues.sample.schema.hint == "spectrum" else "none")
