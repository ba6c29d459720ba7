"""Two ways from draw calls to the four samples of each pixel: the GPU's raster hardware, and compute kernels."""
