"""The Python Array API on MLX."""
