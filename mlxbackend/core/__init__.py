"""Arrays, dtypes, devices and routing. Nothing here imports an op."""
