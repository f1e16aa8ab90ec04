"""The three pathways: what stands out, what moves, and who is there."""
