"""From a fit and its rows to the statistical parts of a summary, with their findings."""
