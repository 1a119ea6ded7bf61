"""One reader for each format. `catalogue.FORMATS` lists them."""
