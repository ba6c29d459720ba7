"""Bodies that are simulated on the GPU. Only what runs them imports wgpu."""
