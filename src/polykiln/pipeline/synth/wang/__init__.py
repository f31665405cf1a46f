"""`polykiln synth wang`."""
