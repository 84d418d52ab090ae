"""The sink that writes to InfluxDB."""
