"""Widgets that show view models. None of them touches a ledger."""
