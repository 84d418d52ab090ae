"""Measures gases by fitting the spectra of single gases to each sample."""
