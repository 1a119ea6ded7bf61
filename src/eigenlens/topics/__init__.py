"""What is added to any fit that has principal axes. `catalogue.TOPICS` lists them."""
