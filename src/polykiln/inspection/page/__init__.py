"""Reports as single HTML files, which need no GPU and no network."""
