"""Dashboards, alert rules and a Compose file for a station, in InfluxQL."""
