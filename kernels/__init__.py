"""GPU kernels in Metal and CUDA, the registry that builds them, and their proofs."""
