"""Drivers that follow a folder which another program writes spectra into."""
