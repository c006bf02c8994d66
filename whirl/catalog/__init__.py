"""What a database holds, and how that changes."""
