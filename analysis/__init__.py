"""Preprocessing, selection, models and verdicts."""
