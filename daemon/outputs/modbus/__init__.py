"""The Modbus server, from which a PLC reads the present."""
