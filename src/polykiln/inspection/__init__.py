"""Looking at finished assets: their faults, and pages that show them."""
