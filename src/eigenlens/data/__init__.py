"""From a table as it was read to samples, features and labels, held or streamed."""
