"""Valves and positioners that choose what an instrument looks at."""
