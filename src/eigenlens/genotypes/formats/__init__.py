"""The files that hold genotypes. Each reader gives a `Panel`."""
