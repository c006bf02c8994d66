"""Generated tables whose duplicates are known, for training and timing the matcher.

The same seed gives the same table, given the same versions of Faker and nicknames.
"""

from training.generator.assemble import generate
from training.generator.census import people

__all__ = ["generate", "people"]
