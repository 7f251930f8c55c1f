"""`kikime serve`: the prediction API and the analysts' page."""
