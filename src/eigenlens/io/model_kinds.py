"""The only classes that a model file may hold, under names that never change.

A class may move, and its line follows it. A new field needs a default, so that older files still load.
Removing or renaming a field needs a new `model_file.FORMAT_VERSION`.
"""

KINDS = {
    "finding": "eigenlens.findings:Finding",
    "standardiser": "eigenlens.blocks.standardiser:Standardiser",
    "plan": "eigenlens.solvers.planner:Plan",
    "decomposition": "eigenlens.model:Decomposition",
    "analysis": "eigenlens.analysis.outcome:AnalysisModel",
    "preparation": "eigenlens.analysis.preparation:Preparation",
    "limits": "eigenlens.stats.outliers:Limits",
    "pca": "eigenlens.estimators.pca:PCA",
    "batch_correction": "eigenlens.stats.combat:Correction",
    "kept_covariate": "eigenlens.stats.combat_design:Covariate",
    "probabilistic_model": "eigenlens.methods.probabilistic:ProbabilisticModel",
    "probabilistic_pca": "eigenlens.estimators.probabilistic:ProbabilisticPCA",
    "robust_model": "eigenlens.methods.robust:RobustModel",
    "robust_pca": "eigenlens.estimators.robust:RobustPCA",
    "recommender": "eigenlens.api.recommend:Recommender",
    "rating_model": "eigenlens.methods.recommend:RatingModel",
    "rating_ids": "eigenlens.methods.recommend_ids:Ids",
    "rating_factors": "eigenlens.methods.recommend_als:Factors",
    "rating_penalty": "eigenlens.methods.recommend_als:Penalty",
    "rating_validation": "eigenlens.methods.recommend_search:Validation",
    "discriminant": "eigenlens.methods.lda:Discriminant",
    "lda": "eigenlens.estimators.lda:LDA",
    "kernel": "eigenlens.methods.kernel_functions:Kernel",
    "kernel_model": "eigenlens.methods.kernel:KernelModel",
    "kernel_preimage": "eigenlens.methods.kernel_preimage:PreImage",
    "kernel_scaled": "eigenlens.analysis.kernel_method:ScaledKernelModel",
    "kernel_pca": "eigenlens.estimators.kernel:KernelPCA",
    "autoencoder": "eigenlens.estimators.autoencoder:Autoencoder",
    "autoencoder_model": "eigenlens.methods.autoencoder:AutoencoderModel",
    "autoencoder_comparison": "eigenlens.methods.autoencoder:Comparison",
    "autoencoder_coder": "eigenlens.methods.autoencoder_network:Coder",
    "compression": "eigenlens.api.compress:Compression",
    "compressor": "eigenlens.methods.compress:Compressor",
    "compression_goal": "eigenlens.methods.compress:Goal",
    "compression_candidate": "eigenlens.methods.compress:Candidate",
    "compression_projection": "eigenlens.methods.compress_vectors:Projection",
}
