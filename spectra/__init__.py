"""Spectra, and the files and tables that hold them."""
