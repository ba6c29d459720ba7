"""The twin viewer. `live` is the running twin, which needs no window. `app` shows it on any canvas."""
