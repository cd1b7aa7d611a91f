"""What a stranger can hold the author to: checkpoints, proofs, timestamps and trusted keys."""
