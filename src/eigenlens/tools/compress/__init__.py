"""Shorter embeddings that keep a search's recall."""

# The classes of this folder that a model file may hold: see `catalogue.KINDS`.
KINDS = {
    "compression": "eigenlens.tools.compress.compression:Compression",
    "compressor": "eigenlens.tools.compress.compressor:Compressor",
    "compression_goal": "eigenlens.tools.compress.compressor:RecallGoal",
    "compression_candidate": "eigenlens.tools.compress.compressor:Candidate",
    "compression_projection": "eigenlens.tools.compress.vectors:Shortener",
}
