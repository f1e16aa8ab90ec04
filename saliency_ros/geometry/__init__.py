"""Camera models: pixels to rays."""
