"""Thin commands. Each imports its work when called, so that `--help` is quick."""
