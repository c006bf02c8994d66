"""The measures that can stand in `~[...]`, and what the engine asks of each."""
