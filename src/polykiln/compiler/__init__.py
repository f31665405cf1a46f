"""The stages: pure functions from frozen data to frozen results."""
