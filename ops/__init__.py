"""The ops: one mixin of the backend for each chapter of the standard."""
