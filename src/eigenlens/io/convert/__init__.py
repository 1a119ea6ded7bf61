"""Tables from what other libraries hold in memory: arrays, frames, Arrow batches and AnnData."""
