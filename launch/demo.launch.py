"""Runs a simulated head in a room or in footage. It takes camera.launch.py's arguments too."""

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchContext, LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """The camera, the saliency node, the head, the live page and, on request, RViz."""
    share = FindPackageShare("saliency_ros")
    namespace = LaunchConfiguration("namespace")
    clock = {"use_sim_time": LaunchConfiguration("use_sim_time")}
    camera = PythonLaunchDescriptionSource(
        [PathJoinSubstitution([share, "launch", LaunchConfiguration("camera")]), ".launch.py"]
    )

    def node(executable: str, parameters: dict[str, object], **more: object) -> Node:
        return Node(
            package="saliency_ros",
            executable=executable,
            parameters=[parameters | clock],
            ros_arguments=["--log-level", LaunchConfiguration("log_level")],
            output="screen",
            **{"namespace": namespace, "on_exit": Shutdown(reason=f"{executable} has stopped")}
            | more,
        )

    def robot(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        source = "" if given["source"] == "head" else given["source"]
        panorama = given["camera"] == "panorama"
        topics = [(name, LaunchConfiguration(name)) for name in ("image", "camera_info")]
        if panorama or not IfCondition(LaunchConfiguration("head")).evaluate(context):
            source = source or ("demo360" if panorama else "demo")
            played = {"source": ParameterValue(source, value_type=str), "parent_frame": "room"}
            return [node("source_node", played, remappings=topics)]
        # As text even if it is empty or a webcam's index.
        words = {"source": source, "topic": given["topic"], "projection": given["projection"]}
        scene = {name: ParameterValue(each, value_type=str) for name, each in words.items()}
        nodes = [
            node("simulator_node", scene | {"command": True}, remappings=topics),
            node("head_node", {}, remappings=[("head/cue", "panorama/saliency/gaze_target")]),
        ]
        if given["projection"] in ("equirectangular", "dual_fisheye") or source == "demo360":
            people = {"pathways": ["static", "face"], "weights.static": 0.0, "threads": 1}
            inner = PathJoinSubstitution([namespace, "panorama"])
            nodes.append(node("saliency360_node", people, namespace=inner))
        return nodes

    # The demo goes on without the page, whose port may be taken.
    page = node(
        "web_node",
        {"port": LaunchConfiguration("port")},
        condition=IfCondition(LaunchConfiguration("web")),
        on_exit=None,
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
                "source",
                default_value="head",
                description="A video, a panorama, a bag, a webcam's index, demo or demo360; "
                "head is the simulator's own room.",
            ),
            DeclareLaunchArgument("topic", default_value="", description="A bag's camera topic."),
            DeclareLaunchArgument(
                "projection",
                default_value="auto",
                choices=["auto", "pinhole", "equirectangular", "dual_fisheye"],
                description="The source's. Naming a 360° one adds the camera that cues the head.",
            ),
            DeclareLaunchArgument(
                "head", default_value="true", description="false gives a fixed camera instead."
            ),
            DeclareLaunchArgument("web", default_value="true", description="Serve the live page."),
            DeclareLaunchArgument("port", default_value="8360", description="The page's port."),
            DeclareLaunchArgument("rviz", default_value="false", description="Open RViz."),
            DeclareLaunchArgument(
                "camera",
                default_value="camera",
                choices=["camera", "panorama"],
                description="Whose launch file to run. panorama is a fixed 360° camera.",
            ),
            IncludeLaunchDescription(camera),
            OpaqueFunction(function=robot),
            page,
            rviz,
        ]
    )
