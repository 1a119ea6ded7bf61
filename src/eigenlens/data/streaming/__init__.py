"""Tables too large to hold, read anew on each pass."""
