"""Follows the results and the station, and raises alarms."""
