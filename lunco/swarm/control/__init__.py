"""Commands down to GPU bodies, and their states back up."""
