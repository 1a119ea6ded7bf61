"""Guesses at the roles of columns, the orientation and the kind of data."""
