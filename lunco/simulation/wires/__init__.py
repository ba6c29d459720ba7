"""From what a stage authors and a caller's tables to wires, their conversions and the schedule."""
