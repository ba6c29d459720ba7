"""The built-in participants that need no package of their own."""
