"""Where bytes are kept: the DuckDB file, archives, and this machine's keys and pins."""
