"""Nonlinear PCA by a small network."""

# The classes of this folder that a model file may hold: see `catalogue.KINDS`.
KINDS = {
    "autoencoder_model": "eigenlens.methods.autoencoder.model:AutoencoderModel",
    "autoencoder_comparison": "eigenlens.methods.autoencoder.comparison:Comparison",
    "autoencoder_coder": "eigenlens.methods.autoencoder.network:Coder",
}

# The names of its own parts of a summary: see `analysis.parts.base.OwnPart`.
PARTS = ("autoencoder",)
