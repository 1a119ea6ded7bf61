"""The files of SPSS, Stata and SAS, whose variables and values have labels."""
