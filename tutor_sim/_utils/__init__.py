"""Plumbing: arrays and kernels, addressed draws, files and workers."""
