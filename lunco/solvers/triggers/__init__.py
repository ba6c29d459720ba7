"""Volumes that tell which bodies are in them, and push none."""

KINDS = ("LunCoTriggerAPI",)
