"""Where the copies of a model stand, on the GPU and on the CPU alike."""
