"""Steps that make or fill missing cells."""
