"""The twin viewer. `live` is the running twin behind it, which needs no window."""
