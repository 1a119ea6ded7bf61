"""Everything that plugs in, by name. Each is imported only when it is needed, so this file must not import NumPy."""

# Readers, in the order in which they are asked whether they recognise a file. Text is always asked last.
FORMATS = {
    "parquet": "eigenlens.io.formats.parquet.reader:ParquetReader",
    "npy": "eigenlens.io.formats.npy:NpyReader",
    "zarr": "eigenlens.io.formats.cells.zarr_store:ZarrReader",
    "zip": "eigenlens.io.formats.zip:ZipReader",
    "npz": "eigenlens.io.formats.npz:NpzReader",
    "excel": "eigenlens.io.formats.excel.reader:ExcelReader",
    "hdf5": "eigenlens.io.formats.cells.hdf5:Hdf5Reader",
    "matrix market": "eigenlens.io.formats.matrix_market:MatrixMarketReader",
    "feather": "eigenlens.io.formats.feather:FeatherReader",
    "spss": "eigenlens.io.formats.labelled.readers:SpssReader",
    "stata": "eigenlens.io.formats.labelled.readers:StataReader",
    "sas": "eigenlens.io.formats.labelled.readers:SasReader",
    "sas transport": "eigenlens.io.formats.labelled.readers:SasTransportReader",
    "arff": "eigenlens.io.formats.arff.reader:ArffReader",
    "json": "eigenlens.io.formats.json.reader:JsonReader",
    "excel xml": "eigenlens.io.formats.markup.excel_xml:ExcelXmlReader",
    "html": "eigenlens.io.formats.markup.html:HtmlReader",
    "text": "eigenlens.io.formats.text.reader:TextReader",
}

# Steps of preparation, in the order in which they run. A model file stores each under its name.
STEPS = {
    "zeros_missing": "eigenlens.prepare.steps.gaps.zeros_missing:ZerosMissing",
    "enough_reads": "eigenlens.prepare.steps.selection.enough_reads:EnoughReads",
    "enough_values": "eigenlens.prepare.steps.selection.enough_values:EnoughValues",
    "steady_in_controls": "eigenlens.prepare.steps.selection.steady_in_controls:SteadyInControls",
    "fifth_of_lowest": "eigenlens.prepare.steps.gaps.fifth_of_lowest:FifthOfLowest",
    "marked_genes": "eigenlens.prepare.steps.selection.variable_genes:MarkedGenes",
    "variable_genes": "eigenlens.prepare.steps.selection.variable_genes:VariableGenes",
    "size_factors": "eigenlens.prepare.steps.size_factors:SizeFactors",
    "quotients": "eigenlens.prepare.steps.quotients:Quotients",
    "totals": "eigenlens.prepare.steps.totals:EqualTotals",
    "logarithm": "eigenlens.prepare.steps.logarithm:Logarithm",
    "stabilising": "eigenlens.prepare.steps.stabilising:Stabilising",
    "log_ratios": "eigenlens.prepare.steps.log_ratios:LogRatios",
    "median_centring": "eigenlens.prepare.steps.median_centring:MedianCentring",
    "filled_low": "eigenlens.prepare.steps.gaps.filled_low:FilledLow",
    "normal_variate": "eigenlens.prepare.steps.normal_variate:NormalVariate",
    "derivative": "eigenlens.prepare.steps.derivative:Derivative",
    "changes": "eigenlens.prepare.steps.changes:Changes",
    "most_variable_while_sparse": "eigenlens.prepare.steps.selection.most_variable:MostVariableWhileSparse",
    "reversal": "eigenlens.prepare.steps.reversal:Reversal",
    "batch_correction": "eigenlens.prepare.steps.batch_correction:BatchCorrection",
    "most_variable": "eigenlens.prepare.steps.selection.most_variable:MostVariable",
}

# What --recipe names, in the order in which they are asked whether they suit a table.
RECIPES = {
    "proteomics": "eigenlens.prepare.recipes.proteomics",
    "composition": "eigenlens.prepare.recipes.composition",
    "metabolomics": "eigenlens.prepare.recipes.metabolomics",
    "rnaseq": "eigenlens.prepare.recipes.rnaseq",
    "single-cell": "eigenlens.prepare.recipes.single_cell",
    "spectra": "eigenlens.prepare.recipes.spectra",
    "survey": "eigenlens.prepare.recipes.survey",
}

# Kinds of data that are no table of numbers, and so have an analysis of their own, which --recipe also names.
# Each is a package with study.py and words/LANG.toml.
STUDIES = {
    "genotypes": "eigenlens.genotypes",
}

# The same for a matrix that was computed from samples, which reading tells.
MATRICES = "eigenlens.matrices"

# What --method names. Each is a package with method.py and, if it has any, options.py and words/LANG.toml.
METHODS = {
    "pca": "eigenlens.methods.pca",
    "robust": "eigenlens.methods.robust",
    "autoencoder": "eigenlens.methods.autoencoder",
    "kernel": "eigenlens.methods.kernel",
    "lda": "eigenlens.methods.lda",
    "mixed": "eigenlens.methods.mixed",
}

# What is added to any fit that has principal axes, in this order. Each is a package with topic.py and words/LANG.toml.
TOPICS = (
    "eigenlens.topics.suitability",
    "eigenlens.topics.standard_tables",
    "eigenlens.topics.composite",
    "eigenlens.topics.series",
)

# Packages that put PCA to one use, each with words/LANG.toml and perhaps models of its own.
TOOLS = ("eigenlens.tools.compress", "eigenlens.tools.explain", "eigenlens.tools.faces", "eigenlens.tools.recommend")

# What may follow `eigenlens` in place of a data file.
SUBCOMMANDS = {
    "app": "eigenlens.cli.serve:serve",
    "project": "eigenlens.cli.project:project",
    "explain": "eigenlens.cli.explain:explain",
    "faces": "eigenlens.cli.faces:faces",
    "recommend": "eigenlens.cli.recommend:recommend",
    "compress": "eigenlens.cli.compress:compress",
}

# The only classes that a model file may hold, under names that never change. A step is saved as "step_" and its name
# in STEPS, and a method or a tool lists its own classes, as KINDS in its __init__.py.
# A class may move, and its line follows it. A new field needs a default, and any other change of fields a migration.
KINDS = {
    "finding": "eigenlens.findings:Finding",
    "standardiser": "eigenlens.blocks.standardiser:Standardiser",
    "plan": "eigenlens.solvers.planner:Plan",
    "decomposition": "eigenlens.model:Decomposition",
    "analysis": "eigenlens.analysis.model:AnalysisModel",
    "preparation": "eigenlens.prepare.preparation:Preparation",
    "worded_scale": "eigenlens.data.worded.wording:WordedScale",
    "categories": "eigenlens.data.worded.wording:Categories",
    "limits": "eigenlens.stats.outliers.limits:Limits",
    "usual_rows": "eigenlens.stats.outliers.usual:Usual",
    "usual_residuals": "eigenlens.stats.outliers.observed:Residuals",
    "usual_tails": "eigenlens.stats.outliers.gross_errors:Tails",
    "usual_batch_growth": "eigenlens.stats.outliers.usual:BatchGrowth",
    "spe_moments": "eigenlens.stats.outliers.spe_distribution:SpeMoments",
    "running_tally": "eigenlens.pca.incremental:RunningTally",
    "tally": "eigenlens.pca.incremental:Tally",
    "moments": "eigenlens.blocks.moments:Moments",
    "batch_correction": "eigenlens.stats.combat.correction:Correction",
    "batch_result": "eigenlens.stats.combat.correction:CombatResult",
    "kept_covariate": "eigenlens.stats.combat.variables:Covariate",
    "probabilistic_model": "eigenlens.pca.missing.model:ProbabilisticModel",
    "pca": "eigenlens.estimators.pca:PCA",
    "incremental_pca": "eigenlens.estimators.incremental:IncrementalPCA",
    "probabilistic_pca": "eigenlens.estimators.probabilistic:ProbabilisticPCA",
    "robust_pca": "eigenlens.estimators.robust:RobustPCA",
    "eigenfaces": "eigenlens.estimators.faces:Eigenfaces",
    "lda": "eigenlens.estimators.lda:LDA",
    "kernel_pca": "eigenlens.estimators.kernel:KernelPCA",
    "autoencoder": "eigenlens.estimators.autoencoder:Autoencoder",
}
