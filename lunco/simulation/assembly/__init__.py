"""Steps in reading a stage that belong to no one participant."""
