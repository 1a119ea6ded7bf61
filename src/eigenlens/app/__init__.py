"""`eigenlens app`: a local page in front of the same analysis that the command runs.

The page holds the choices and their history. The server holds the uploads, and hands each analysis to a worker process.
"""
