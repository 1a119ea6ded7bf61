"""Block Lanczos: the leading eigenpairs of an operator, with bounds on their errors."""
