"""Scores against human gaze, and timings against peers."""
