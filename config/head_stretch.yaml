# Hello Robot's Stretch, from its public description and driver. Not run on the robot.
# Run the driver in position mode, and give robot.launch.py these too:
#   follow_joint_trajectory:=/stretch_controller/follow_joint_trajectory
#   joint_states:=/stretch/joint_states
/**/head:
  ros__parameters:
    output: trajectory_action
    goal_only: true  # The driver goes to each point at its own speed.
    interval: 0.25  # It rejects a goal that comes within 0.2 s of the last.
    pan: {joint: joint_head_pan, sign: 1, min: -3.9, max: 1.5, speed: 1.0}
    tilt: {joint: joint_head_tilt, sign: -1, min: -1.53, max: 0.79, speed: 1.0}
    camera: {roll: 90.0}

/**/saliency:
  ros__parameters:
    camera: {rotation: 90}  # It lies on its side.
