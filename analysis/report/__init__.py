"""HTML files that open offline, such as the training report."""
