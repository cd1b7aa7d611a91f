"""The second key, which seals and opens partitions, on this machine or another."""
