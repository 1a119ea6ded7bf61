"""ComBat batch correction."""
