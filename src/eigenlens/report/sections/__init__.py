"""The parts of the report, each a function from the subject to blocks. An empty part is left out."""
