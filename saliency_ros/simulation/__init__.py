"""A pan-tilt head, and a room or footage to look at, for the demo and for closed-loop tests."""
