"""The functions and result objects that users call, joining analysis, report and files."""
