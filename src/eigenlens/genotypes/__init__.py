"""Population structure from genotype calls, which stay packed from the file to the result."""

# The classes of this folder that a model file may hold: see `catalogue.KINDS`.
KINDS = {
    "genotype_model": "eigenlens.genotypes.model:GenotypeModel",
    "variant_list": "eigenlens.genotypes.variants:StoredVariants",
}

# The names of its own parts of a summary: see `analysis.parts.base.OwnPart`.
PARTS = ("genotypes",)
