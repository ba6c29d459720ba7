"""The `lunco` command."""

from lunco.cli.main import main

__all__ = ["main"]
