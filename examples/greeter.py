"""Greets each person who comes, and looks at them for three seconds."""

import json
from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from std_msgs.msg import Int32, String


class Greeter(Node):
    """Takes people one at a time, in the order in which they came."""

    def __init__(self) -> None:
        super().__init__("greeter")
        self.queue: list[int] = []  # The first is the one who is being greeted.
        self.attend = self.create_publisher(Int32, "saliency/attend", 10)
        self.speech = self.create_publisher(String, "speech", 10)
        self.turn = self.create_timer(3.0, lambda: self.queue and self.drop(self.queue[0]))
        self.create_subscription(String, "saliency/events", self.on_event, 100)

    def on_event(self, message: String) -> None:
        """Follows who comes and goes, and speaks once the gaze is on them."""
        event = json.loads(message.data)
        if event["kind"] == "appeared":
            self.queue.append(event["id"])
            if len(self.queue) == 1:
                self.begin_turn()
        elif event["kind"] == "left" and event["id"] in self.queue:
            self.drop(event["id"])
        elif event["reason"] == "attend" and event["id"] in self.queue[:1]:
            self.speech.publish(String(data=f"Hello, visitor {event['id']}!"))

    def drop(self, person: int) -> None:
        """Their turn is over, or they have left."""
        had_the_turn = person == self.queue[0]
        self.queue.remove(person)
        if had_the_turn:
            self.begin_turn()

    def begin_turn(self) -> None:
        """Holds the gaze on the next person. With nobody waiting, 0 sets it free."""
        self.attend.publish(Int32(data=self.queue[0] if self.queue else 0))
        self.turn.reset()


rclpy.init()
with suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(Greeter())
