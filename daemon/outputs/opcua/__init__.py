"""The OPC UA server, from which a control system reads the present."""
