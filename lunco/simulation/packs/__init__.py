"""A twin as one `.lunco` file. docs/evidence/packs.md describes the format."""
