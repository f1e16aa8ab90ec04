"""Runs saliency_node on a camera's topics."""

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """The arguments and the node."""
    defaults = PathJoinSubstitution([FindPackageShare("saliency_ros"), "config", "saliency.yaml"])
    arguments = {
        "image": ("image", "The camera's image topic, without /compressed."),
        "camera_info": ("camera_info", "The camera's calibration topic, if it has one."),
        "depth": ("depth", "Its aligned depth images, for gaze.use_depth."),
        "executable": ("saliency_node", "saliency_node or saliency360_node."),
        "namespace": ("", "The namespace of the node and its relative topics."),
        "params_file": (defaults, "A ROS parameters file."),
        "use_sim_time": ("false", "Follow /clock."),
        "log_level": ("info", "debug, info, warn or error."),
    }
    node = Node(
        package="saliency_ros",
        executable=LaunchConfiguration("executable"),
        namespace=LaunchConfiguration("namespace"),
        parameters=[
            LaunchConfiguration("params_file"),
            {"use_sim_time": LaunchConfiguration("use_sim_time")},
        ],
        remappings=[
            (topic, LaunchConfiguration(topic)) for topic in ("image", "camera_info", "depth")
        ],
        ros_arguments=["--log-level", LaunchConfiguration("log_level")],
        output="screen",
    )
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, node])
