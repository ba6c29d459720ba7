"""Lets bodies at rest cost nothing."""

KINDS = ("LunCoSleepAPI",)
FLAGS = ("physics:startsAsleep",)
