"""The pass `fuse`, which turns ops on tensors into kernels."""
