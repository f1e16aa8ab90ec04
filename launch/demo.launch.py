"""Runs on a demo scene, a video or a webcam. It takes camera.launch.py's arguments too."""

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, Shutdown
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """The source, the saliency node and, on request, RViz."""
    share = FindPackageShare("saliency_ros")
    namespace = LaunchConfiguration("namespace")
    clock = {"use_sim_time": LaunchConfiguration("use_sim_time")}
    camera = PythonLaunchDescriptionSource(
        [PathJoinSubstitution([share, "launch", LaunchConfiguration("camera")]), ".launch.py"]
    )
    source = Node(
        package="saliency_ros",
        executable="source_node",
        namespace=namespace,
        parameters=[
            {"source": ParameterValue(LaunchConfiguration("source"), value_type=str)},
            clock,
        ],
        remappings=[("image", LaunchConfiguration("image"))],
        ros_arguments=["--log-level", LaunchConfiguration("log_level")],
        output="screen",
        on_exit=Shutdown(reason="the source has stopped"),
    )
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        parameters=[clock],
        arguments=["--display-config", PathJoinSubstitution([share, "config", "demo.rviz"])],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "source", default_value="demo", description="A video, a webcam's index, or demo."
            ),
            DeclareLaunchArgument("rviz", default_value="false", description="Open RViz."),
            DeclareLaunchArgument(
                "camera",
                default_value="camera",
                choices=["camera", "panorama"],
                description="Whose launch file to run; try panorama with source:=demo360.",
            ),
            IncludeLaunchDescription(camera),
            source,
            rviz,
        ]
    )
