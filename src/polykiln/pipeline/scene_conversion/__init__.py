"""Scenes, crowds and vertex animation, written for other engines. docs/instance-export.md states the result."""
