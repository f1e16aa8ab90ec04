# For robot.launch.py; docs/head.md explains it. Joint angles are in radians, as in the URDF.
/**/saliency:
  ros__parameters:
    fixed_frame: ""  # odom, if TF knows the camera

/**/saliency360:
  ros__parameters:
    projection: equirectangular
    weights:
      static: 0.0  # Only faces and movement are worth turning the head for.

/**/head:
  ros__parameters:
    # robot_description gives each joint's sign, min, max and speed, unless they are set here.
    pan: {joint: head_pan_joint}
    tilt: {joint: head_tilt_joint}
    cue: {forward: 0.0, left: 0.0, up: 0.0, yaw: 0.0}
