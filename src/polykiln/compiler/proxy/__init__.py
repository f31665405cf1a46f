"""A watertight stand-in made from voxels, for models that edge collapses would shatter."""

from polykiln.compiler.proxy.stage import Proxies, Proxy, is_shattered

__all__ = ["Proxies", "Proxy", "is_shattered"]
