"""The terminal UI. It holds no rule: it calls the operations that the command line calls."""
