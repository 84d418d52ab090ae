"""Where results go: sinks that receive the journal, and outputs that serve the present."""
