"""One module a command. Each is added to the group in `whirl.shell.cli`."""
