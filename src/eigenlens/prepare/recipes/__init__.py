"""Each field's usual preparation, which `catalogue.RECIPES` lists. A recipe only chooses among the ordinary steps."""
