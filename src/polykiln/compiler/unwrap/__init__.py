"""UV atlases: charts that lie flat, packed with gutters."""

from polykiln.compiler.unwrap.stage import Unwrapped, unwrap

__all__ = ["Unwrapped", "unwrap"]
