"""The wgpu device, its buffers and shaders."""
