"""Tables in and out: files and dataframes become Arrow tables, and results become files."""
