"""A small deep Q-network: the learned control, which has no stages."""
