"""What lasts from run to run: the ids of rows and of groups, and one merged row for each group."""
