"""A behaviour tree that looks at one place after another until it sees someone."""

import math
from contextlib import suppress

import rclpy
from action_msgs.msg import GoalStatus
from control_msgs.action import PointHead
from geometry_msgs.msg import Point, PoseArray
from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Selector, Sequence
from py_trees.decorators import Timeout
from py_trees.display import unicode_tree
from rclpy.action import ActionClient
from rclpy.executors import ExternalShutdownException

FRAME = "room"  # The simulator's. Beside Nav2 it is "map".
PLACES = {"the window": Point(x=0.2, y=2.0, z=0.0), "the desk": Point(x=1.3, y=1.0, z=0.0)}
WITHIN_DEGREES = 15


class LookAt(Behaviour):
    """Succeeds when the head has arrived."""

    def __init__(self, place: str) -> None:
        super().__init__(f"Look at {place}")
        self.goal = PointHead.Goal()
        self.goal.target.header.frame_id, self.goal.target.point = FRAME, PLACES[place]

    def initialise(self) -> None:
        """Sends the goal."""
        self.sent, self.result = head.send_goal_async(self.goal), None

    def update(self) -> Status:
        """Waits for the goal to be taken, and then for its result."""
        if self.sent.done() and not self.result:
            if not self.sent.result().accepted:
                return Status.FAILURE
            self.result = self.sent.result().get_result_async()
        if not (self.result and self.result.done()):
            return Status.RUNNING
        arrived = self.result.result().status == GoalStatus.STATUS_SUCCEEDED
        return Status.SUCCESS if arrived else Status.FAILURE

    def terminate(self, new_status: Status) -> None:
        """Frees the head if another branch of the tree interrupts this one."""
        if self.status == Status.RUNNING and new_status == Status.INVALID:
            self.sent.add_done_callback(lambda sent: sent.result().cancel_goal_async())


class SeeSomeone(Behaviour):
    """Succeeds when a person is near the middle of a picture that was taken since it began."""

    def __init__(self) -> None:
        super().__init__("See someone")
        self.people = PoseArray()
        node.create_subscription(PoseArray, "saliency/person_poses", self.on_people, 1)

    def on_people(self, people: PoseArray) -> None:
        """Keeps the newest list."""
        self.people = people

    def initialise(self) -> None:
        """Older pictures may show another place."""
        self.began = node.get_clock().now()

    def update(self) -> Status:
        """In an optical frame x points right and z forward."""
        fresh = rclpy.time.Time.from_msg(self.people.header.stamp) >= self.began
        angles = [math.atan2(pose.position.x, pose.position.z) for pose in self.people.poses]
        ahead = any(abs(math.degrees(angle)) < WITHIN_DEGREES for angle in angles)
        return Status.SUCCESS if fresh and ahead else Status.RUNNING


rclpy.init()
node = rclpy.create_node("find_someone")
head = ActionClient(node, PointHead, "head/point_head")
tree = Selector("Find someone", memory=True)
for place in PLACES:
    steps = [LookAt(place), Timeout("For 1.5 s", SeeSomeone(), duration=1.5)]
    tree.add_child(Sequence(f"Try {place}", memory=True, children=steps))

with suppress(KeyboardInterrupt, ExternalShutdownException):
    while not head.wait_for_server(timeout_sec=5.0):
        node.get_logger().info("Waiting for head_node")
    while tree.status not in (Status.SUCCESS, Status.FAILURE):
        rclpy.spin_once(node, timeout_sec=0.1)
        tree.tick_once()
    print(unicode_tree(tree, show_status=True))
