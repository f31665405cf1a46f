"""Height and splat maps for the terrain tools of Unity and Unreal."""
