"""Sample physics, and devices that speak the instruments' wire protocols."""
