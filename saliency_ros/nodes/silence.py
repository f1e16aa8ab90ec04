"""Says why a topic is silent."""

import difflib
from collections.abc import Sequence

from rclpy.node import Node

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_MOST_SUGGESTIONS = 5


def explain_silence(node: Node, topic: str, types: Sequence[str]) -> str:
    """Who publishes `topic`, and what else there is of `types`, the first of which is wanted."""
    resolved = node.resolve_topic_name(topic)
    publishers = [
        f"{each.node_namespace.rstrip('/')}/{each.node_name} ({each.topic_type}, "
        f"{each.qos_profile.reliability.name.lower()}, {each.qos_profile.durability.name.lower()})"
        for each in node.get_publishers_info_by_topic(resolved)
    ]
    text = f"Nothing arrives on {resolved} ({types[0]}). "
    text += f"Its publishers: {', '.join(publishers)}." if publishers else "It has no publisher."
    similar = {
        name: next(kind for kind in kinds if kind in types)
        for name, kinds in node.get_topic_names_and_types()
        if name != resolved and set(kinds) & set(types) and _is_anothers(node, name)
    }
    ranked = sorted(
        similar, key=lambda name: -difflib.SequenceMatcher(None, name, resolved).ratio()
    )
    listed = [f"{name} ({similar[name].rpartition('/')[2]})" for name in ranked[:_MOST_SUGGESTIONS]]
    if not listed:
        return f"{text} There is no similar topic; do ROS_DOMAIN_ID and the namespace match?"
    text += f" Similar topics: {', '.join(listed)}."
    if set(similar.values()) - {types[0]} and set(types) == set(IMAGE_TYPES):
        text += " The parameter image_transport chooses between raw and compressed."
    return text


def _is_anothers(node: Node, topic: str) -> bool:
    own = node.get_name(), node.get_namespace()
    publishers = node.get_publishers_info_by_topic(topic)
    return any((each.node_name, each.node_namespace) != own for each in publishers)
