"""Gets episodes played: which games, by whose code, and in which process."""
