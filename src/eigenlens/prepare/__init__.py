"""What is done to the values before the fit."""
