"""The steps of preparation, which `catalogue.STEPS` lists in their order."""
