"""The cases that prove the built-in kernels: one module, with a `cases()`, for each of theirs."""
