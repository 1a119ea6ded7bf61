"""Steps that only leave features out."""
