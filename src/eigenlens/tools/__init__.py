"""Jobs that use PCA on something other than a table of samples."""
