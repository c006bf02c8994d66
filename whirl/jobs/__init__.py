"""What linkage and classification share: the tables that a job reads, and the programs that it writes."""
