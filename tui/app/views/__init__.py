"""View models: frozen copies of what a screen shows, made off the UI thread."""
