"""Hand histories: their format, their replay through the engine, and the page that shows them."""
