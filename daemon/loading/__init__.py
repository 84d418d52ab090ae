"""Loads a station file with its drivers, models and outputs, and checks that they fit together."""

from specvigil.daemon.loading.station import load_station

__all__ = ["load_station"]
