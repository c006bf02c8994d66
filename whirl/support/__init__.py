"""What a run needs of its machine: threads, memory and a cache folder."""
