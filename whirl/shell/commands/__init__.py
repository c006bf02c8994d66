"""The commands. Each is added to the group in `whirl.shell.cli`."""
