"""The live page, /healthz and /metrics."""
