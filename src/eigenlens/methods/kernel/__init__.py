"""Kernel PCA."""

# The classes of this folder that a model file may hold: see `catalogue.KINDS`.
KINDS = {
    "kernel": "eigenlens.methods.kernel.functions:Kernel",
    "kernel_model": "eigenlens.methods.kernel.model:KernelModel",
    "kernel_preimage": "eigenlens.methods.kernel.preimage:PreImage",
    "kernel_scaled": "eigenlens.methods.kernel.method:ScaledKernelModel",
}
