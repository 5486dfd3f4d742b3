"""How a GPU decomposes: by our kernels, by CUDA's libraries, or in blocks made of other ops.

The blocked forms go down to single columns where no kernel can run, so they serve any device.
None of them has a gradient: the public ops bring the rules.
"""
