"""The window of `polykiln view`."""
