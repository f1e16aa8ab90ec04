# A pan-tilt kit of two servos behind ros2_control's forward position controller. Not run on one.
# joint_state_broadcaster must report both joints, if only by repeating their commands.
/**/head:
  ros__parameters:
    output: position
    pan: {joint: pan_joint, speed: 1.5, acceleration: 10.0}
    tilt: {joint: tilt_joint, speed: 1.5, acceleration: 10.0}
    slack: 0.08  # Small servos sag and stick.
    lag: 0.25
