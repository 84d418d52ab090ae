"""Makes a model from a table and a recipe."""

from specvigil.analysis.training.from_python import train

__all__ = ["train"]
