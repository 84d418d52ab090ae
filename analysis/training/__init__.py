"""Makes a model from a table and a recipe."""

from specvigil.analysis.training.training import train

__all__ = ["train"]
