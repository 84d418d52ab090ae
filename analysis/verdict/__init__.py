"""Whether a result can be trusted. `fit` learns the limits; judging needs NumPy alone."""
