"""Makes ordinary models of calibrations that were fitted by other programs."""

from specvigil.analysis.importing.importing import import_model

__all__ = ["import_model"]
