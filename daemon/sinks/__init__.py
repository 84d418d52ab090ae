"""Servers that receive the journal's records."""
