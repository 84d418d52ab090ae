"""Tells people of alarms, by any service that Apprise knows."""
