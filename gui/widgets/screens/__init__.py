"""One widget for each screen. It paints a view model, and passes on what the user does."""
