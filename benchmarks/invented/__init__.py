"""Invented tables whose duplicates are known, for training and timing the matcher.

The same seed gives the same tables, given the same versions of Faker and nicknames.
"""

from .assemble import Case, case, cases
from .census import people

__all__ = ["Case", "case", "cases", "people"]
