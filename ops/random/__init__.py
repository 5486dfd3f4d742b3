"""The `random` extension: NumPy's generator, drawing on the device."""
