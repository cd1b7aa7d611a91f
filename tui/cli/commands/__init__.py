"""One module for each command or close family. The group imports only the one that is run."""
