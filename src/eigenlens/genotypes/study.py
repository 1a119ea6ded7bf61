"""Whether an analysis is of genotypes. It is asked of every one, so it imports the rest only for one that is."""

from eigenlens.analysis.method import Outcome
from eigenlens.genotypes.formats.choice import genotype_file
from eigenlens.options import Options
from eigenlens.progress import Progress


def claims(data: object, options: Options) -> bool:
    if options.recipe == "genotypes" or options.maf is not None or options.prune is not None:
        return True
    return options.recipe == "auto" and genotype_file(data) is not None


def run(data: object, options: Options, command: str, progress: Progress) -> Outcome:
    from eigenlens.genotypes.analysis import analyse

    return analyse(data, options, command, progress)
