"""Tables in, results out, and the model file."""
