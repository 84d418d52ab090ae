"""The unit, its user and the udev rules, and the fitting of the unit to one station."""
