"""Faults in anybody's asset: what each is, where, which stage made it, and the fix."""
