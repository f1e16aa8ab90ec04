"""Runs a head's camera, a 360° camera that cues it, and the head's steering."""

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """The arguments and the three nodes. The 360° camera's outputs go under `panorama`."""
    defaults = PathJoinSubstitution([FindPackageShare("saliency_ros"), "config", "robot.yaml"])
    arguments = {
        "image": ("image", "The head camera's images, without /compressed."),
        "camera_info": ("camera_info", "Its calibration, if it has one."),
        "depth": ("depth", "Its aligned depth images, for gaze.use_depth."),
        "panorama_image": ("image", "The 360° camera's images; a relative name is in panorama/."),
        "joint_states": ("joint_states", "The head's joint states."),
        "joint_trajectory": ("head_controller/joint_trajectory", "Its controller's commands."),
        "follow_joint_trajectory": ("head_controller/follow_joint_trajectory", "Or its action."),
        "commands": ("head_controller/commands", "Or a position controller's topic."),
        "point_head_action": ("head_controller/point_head_action", "Or the robot's PointHead."),
        "robot_description": ("robot_description", "The URDF, if there is one."),
        "odom": ("odom", "The base's odometry, if it has one."),
        "namespace": ("", "The namespace of the nodes and their relative topics."),
        "params_file": (defaults, "A ROS parameters file; start from config/robot.yaml."),
        "head_file": (LaunchConfiguration("params_file"), "More, such as config/head_tiago.yaml."),
        "use_sim_time": ("false", "Follow /clock."),
        "log_level": ("info", "debug, info, warn or error."),
    }
    value = {name: LaunchConfiguration(name) for name in arguments}
    outputs = ("joint_trajectory", "follow_joint_trajectory", "commands", "point_head_action")
    remappings = {
        "saliency_node": {name: value[name] for name in ("image", "camera_info", "depth")},
        "saliency360_node": {"image": value["panorama_image"]},
        "head_node": {
            "head/cue": "panorama/saliency/gaze_target",
            **{name: value[name] for name in ("joint_states", "robot_description", "odom")},
            **{f"head_controller/{name}": value[name] for name in outputs},
        },
    }
    inner = {"saliency360_node": PathJoinSubstitution([value["namespace"], "panorama"])}
    nodes = [
        Node(
            package="saliency_ros",
            executable=executable,
            namespace=inner.get(executable, value["namespace"]),
            parameters=[
                value["params_file"],
                value["head_file"],
                {"use_sim_time": value["use_sim_time"]},
            ],
            remappings=list(topics.items()),
            ros_arguments=["--log-level", value["log_level"]],
            output="screen",
        )
        for executable, topics in remappings.items()
    ]
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, *nodes])
