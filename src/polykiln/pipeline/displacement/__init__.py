"""`build --as displaced` and `convert --subdivide`."""
