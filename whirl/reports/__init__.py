"""Reports as web pages: each is one file, which works offline."""
