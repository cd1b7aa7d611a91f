"""Everything that reads or writes a ledger, or plays a game. It all runs in threads."""
