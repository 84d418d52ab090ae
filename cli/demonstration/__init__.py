"""The parts of `specvigil demo`."""
