"""The interactive prompt. Only `loop` and `prompt` need a terminal."""
