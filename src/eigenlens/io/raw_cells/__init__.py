"""Finding a table among the raw cells of a text file or a workbook."""
