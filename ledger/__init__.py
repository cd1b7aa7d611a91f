"""Signed events, the rules of a study, and the audit. Knows nothing of ALFWorld."""
