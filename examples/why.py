"""Lists what attention did in a ROS 2 bag, and why. It needs no ROS."""

import argparse
import json
from pathlib import Path

from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.typesys import Stores, get_typestore

WHY = {
    "newcomer": "they had just come",
    "turned": "they turned to the camera",
    "approaching": "they came closer",
    "movement": "it began to move",
    "speaker": "they were speaking",
    "listener": "the speaker had been watched for long",
    "salient": "it was the most appealing thing",
    "next": "the last target's time was up",
    "attend": "saliency/attend named it",
    "stimulus": "saliency/stimulus pointed there",
}


def describe(kind: str, id: int, cue: str, reason: str, **_: object) -> str:  # noqa: A002
    """One event in words."""
    if kind != "gaze":
        return f"{kind} {id} ({reason})"
    return f"looked at {cue} {id}, because {WHY.get(reason, reason)}" if id else "had no target"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("bag", type=Path, help="a bag's folder, or an .mcap file")
parser.add_argument("--topic", default="/saliency/events")
given = parser.parse_args()
try:
    with AnyReader([given.bag], default_typestore=get_typestore(Stores.LATEST)) as bag:
        if given.topic not in bag.topics:
            parser.error(f"the bag has no {given.topic}; `saliency run BAG -o OUT.mcap` makes it")
        for topic, recorded_ns, data in bag.messages(bag.topics[given.topic].connections):
            event = json.loads(bag.deserialize(data, topic.msgtype).data)
            print(f"{(recorded_ns - bag.start_time) / 1e9:6.1f} s  {describe(**event)}")
except (AnyReaderError, OSError) as error:
    parser.error(str(error))
