"""What the matcher's scorer learns from: labelled tables, public and generated, and changes to them."""
