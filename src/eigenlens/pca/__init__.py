"""Principal component analysis on the solvers: of any source, of rows seen once, and with missing cells."""
