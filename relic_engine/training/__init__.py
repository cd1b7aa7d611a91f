"""Trains the policies whose weights are shipped. Playing them needs none of this."""
