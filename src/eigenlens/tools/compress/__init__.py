"""Shorter embeddings that keep a search's recall."""
