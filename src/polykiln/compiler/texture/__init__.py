"""What is done to maps once they are baked."""
