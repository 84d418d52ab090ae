"""Turns a spectrum into results, for the daemon, replay and the probe alike."""
