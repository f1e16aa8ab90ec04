# PAL Robotics' TIAGo, from its public description and controller settings. Not run on the robot.
# The head's controller listens where head_node sends by default. Stop whatever else moves the head.
/**/head:
  ros__parameters:
    # The description's soft limits. It allows 3 radians a second, which is abrupt for a gaze.
    pan: {joint: head_1_joint, sign: 1, min: -1.23, max: 1.23, speed: 1.5}
    tilt: {joint: head_2_joint, sign: -1, min: -0.97, max: 0.71, speed: 1.5}
