"""From a table to a typed summary: column roles, preparation, statistics and findings."""
