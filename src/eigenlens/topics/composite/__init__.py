"""One score and a rank for each sample."""
