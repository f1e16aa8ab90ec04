"""Plays a bag through the live node on simulated time. It takes camera.launch.py's arguments."""

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """The player and the saliency node."""
    played = {
        "bag": (None, str, "A ROS 2 or ROS 1 bag: its file or folder."),
        "topic": ("", str, "The bag's images, if it has several cameras."),
        "camera_info_topic": ("", str, "Their calibration, if it is not beside them."),
        "depth_topic": ("", str, "Their depth, if the bag has several depth topics."),
        "detections_topic": ("", str, "Another detector's boxes, if not on `detections`."),
        "recorded_namespace": ("", str, "That of the node whose commands to play."),
        "rate": ("1.0", float, "Times the recorded speed."),
        "loop": ("false", bool, "Start again at the end."),
    }
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, (_, kind, _) in played.items()
    }
    player = Node(
        package="saliency_ros",
        executable="player_node",
        namespace=LaunchConfiguration("namespace"),
        parameters=[parameters],
        remappings=[(topic, LaunchConfiguration(topic)) for topic in ("image", "camera_info")],
        ros_arguments=["--log-level", LaunchConfiguration("log_level")],
        output="screen",
        on_exit=Shutdown(reason="the bag has ended"),
    )
    folder = [FindPackageShare("saliency_ros"), "launch"]
    camera = PythonLaunchDescriptionSource(
        [PathJoinSubstitution([*folder, LaunchConfiguration("camera")]), ".launch.py"]
    )
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=default, description=description)
                for name, (default, _, description) in played.items()
            ),
            DeclareLaunchArgument(
                "camera",
                default_value="camera",
                choices=["camera", "panorama"],
                description="Whose launch file to run.",
            ),
            DeclareLaunchArgument(
                "use_sim_time", default_value="true", description="Follow the bag's /clock."
            ),
            IncludeLaunchDescription(camera),
            player,
        ]
    )
