"""`polykiln demo --world`: a coast that is made only of generated sources."""
