"""Devices, and the few primitives on which the model is written once."""
