"""The bytes of a ledger: events, evidence, signatures, checkpoints and archives."""
