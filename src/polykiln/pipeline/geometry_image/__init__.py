"""`build --as geometry-image` and `--tileable`."""
