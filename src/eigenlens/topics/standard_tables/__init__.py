"""The tables of SPSS, before and after a rotation."""
