"""Studies whose results come from outside: any experiment with a held-out set."""
