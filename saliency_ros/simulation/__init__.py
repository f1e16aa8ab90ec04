"""A room and a pan-tilt head, for the demo and for closed-loop tests."""
