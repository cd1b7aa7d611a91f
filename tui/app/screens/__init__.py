"""Screens and dialogs, and the conversations that lead through them."""
