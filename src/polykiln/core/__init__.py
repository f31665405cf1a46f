"""The data model, errors, kernels and the thread pool."""
