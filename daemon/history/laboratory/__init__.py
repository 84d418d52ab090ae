"""Laboratory values: entering them, keeping them, and what they say of a model."""
