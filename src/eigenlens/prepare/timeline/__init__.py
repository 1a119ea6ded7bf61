"""When each sample was taken, and of which unit of a panel."""
