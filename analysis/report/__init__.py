"""HTML files that open offline: the training report, and the laboratory control chart."""

from specvigil.analysis.report.training import write_report

__all__ = ["write_report"]
