"""Polling, the journal, alarms, and delivery to MQTT and InfluxDB."""
