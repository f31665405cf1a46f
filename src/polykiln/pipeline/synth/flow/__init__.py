"""`polykiln synth flow`."""
