"""`build --as displaced`."""
