"""Function transforms: MLX's, with the router and the deferred checks kept informed."""
