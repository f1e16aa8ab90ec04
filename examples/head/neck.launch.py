"""Starts ros2_control for neck.urdf. A robot that already runs ros2_control needs none of this."""

from pathlib import Path

from launch_ros.actions import Node

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """The description, the controller manager and its two controllers."""
    here = Path(__file__).resolve().parent
    controllers = str(here / "controllers.yaml")
    return LaunchDescription(
        [
            Node(
                package="robot_state_publisher",
                executable="robot_state_publisher",
                parameters=[{"robot_description": (here / "neck.urdf").read_text()}],
            ),
            Node(
                package="controller_manager",
                executable="ros2_control_node",
                parameters=[controllers],
                remappings=[("~/robot_description", "/robot_description")],  # For Humble.
                output="screen",
            ),
            Node(
                package="controller_manager",
                executable="spawner",
                arguments=["joint_state_broadcaster", "head_controller", "-p", controllers],
            ),
        ]
    )
