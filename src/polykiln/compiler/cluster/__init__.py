"""The hierarchy of clusters: group, lock borders, halve, split again. docs/streaming.md describes it."""
