"""The systemd unit and udev rules."""
