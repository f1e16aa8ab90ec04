"""The face pathway and its detectors."""
