"""The running station: polling, the pipeline, the journal, alarms and outputs."""
