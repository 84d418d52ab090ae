"""Keeps a model in service: laboratory checks, and transfer to another instrument."""
