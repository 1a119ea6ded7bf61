"""Stores of cells by genes: AnnData in HDF5 or Zarr, 10x Genomics' HDF5, and loom."""
