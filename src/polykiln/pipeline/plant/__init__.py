"""`polykiln synth plant`, and the plants that a terrain is sown with."""
