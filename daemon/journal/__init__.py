"""The SQLite journal: the store of spectra and records, and the only queue."""
