/**/head:
  ros__parameters:
    # The URDF gives each joint's direction, limits and speed. What you set here overrules it.
    pan: {joint: head_pan_joint, speed: 0.5}  # Slow, for a first try.
    tilt: {joint: head_tilt_joint, speed: 0.5}
