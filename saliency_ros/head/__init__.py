"""Steers a pan-tilt head. Angles are in radians and times in seconds, and none of it needs ROS."""
