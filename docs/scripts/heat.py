"""An ordinary NumPy script: a plate with one hot edge cools towards its steady state."""

import numpy as np

plate = np.zeros((800, 800))
plate[0] = 100
for _ in range(100):
    around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
    plate[1:-1, 1:-1] = around / 4
print("mean temperature:", plate.mean().round(6))
print("down the middle:", plate[:20:4, 400].round(3))
