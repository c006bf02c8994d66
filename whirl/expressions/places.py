"""Distances on the earth, taken as a sphere."""

import numpy as np

from whirl.columns.column import Column
from whirl.columns.numbers import Numbers

_MEAN_RADIUS_KM = 6371.0088
# To the millimetre: the last bits of a sine differ between processors.
_DECIMALS = 6


def distance(latitude: Numbers, longitude: Numbers, to_latitude: Numbers, to_longitude: Numbers) -> Column:
    """In kilometres, by the haversine formula. A latitude beyond a pole gives a missing value."""
    north, to_north = latitude.floats(), to_latitude.floats()
    valid = latitude.valid & longitude.valid & to_latitude.valid & to_longitude.valid
    valid = valid & (np.abs(north) <= 90) & (np.abs(to_north) <= 90)
    with np.errstate(all="ignore"):
        up = np.sin(np.radians(to_north - north) / 2)
        across = np.sin(np.radians(to_longitude.floats() - longitude.floats()) / 2)
        haversine = up**2 + np.cos(np.radians(north)) * np.cos(np.radians(to_north)) * across**2
        kilometres = 2 * _MEAN_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
        return Column(Numbers(np.round(kilometres, _DECIMALS), valid).to_arrow())
