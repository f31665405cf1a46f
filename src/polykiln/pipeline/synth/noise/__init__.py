"""`polykiln synth noise`."""
