"""The release. It lies this low so that every layer may name it."""

__version__ = "0.1.0"
