"""How `Simulation` reaches bodies and textures."""
