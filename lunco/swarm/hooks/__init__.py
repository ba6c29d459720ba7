"""Users' WGSL on GPU bodies, watch rules, and the events that both give."""
