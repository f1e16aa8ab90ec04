"""Runs saliency360_node on a 360° camera's topic. It takes camera.launch.py's arguments."""

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import PathJoinSubstitution
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """camera.launch.py, with the other node and its parameters."""
    share = FindPackageShare("saliency_ros")
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "params_file",
                default_value=PathJoinSubstitution([share, "config", "panorama.yaml"]),
                description="A ROS parameters file.",
            ),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(
                    PathJoinSubstitution([share, "launch", "camera.launch.py"])
                ),
                launch_arguments=[("executable", "saliency360_node")],
            ),
        ]
    )
