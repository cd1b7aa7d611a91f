"""Pure functions from a view model and a width to lines of styled text."""
