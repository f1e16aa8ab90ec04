"""Frames in and results out: files, messages and drawings."""
