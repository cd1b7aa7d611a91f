"""The runner: from a declaration and a ledger to the next step, and back again in replay."""
