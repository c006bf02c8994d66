"""`python -m whirl` is the `whirl` command."""

from whirl.shell.cli import main

if __name__ == "__main__":
    main(prog_name="whirl")
