"""The device "auto": NumPy on the host for small work, and the GPU's backend for large work."""
