"""Asks the real cv_bridge, in the system's Python, where Debian installs it."""

import pickle
import subprocess

import numpy as np
import pytest

_PROGRAM = """
import pickle, sys
from cv_bridge import CvBridge
from sensor_msgs.msg import Image
answers = []
for fields, encoding in pickle.load(sys.stdin.buffer):
    image = CvBridge().imgmsg_to_cv2(Image(**fields), encoding)
    answers.append((image.shape, image.dtype.str, image.tobytes()))
pickle.dump(answers, sys.stdout.buffer)
"""
_FIELDS = ("height", "width", "encoding", "is_bigendian", "step")


def cv_bridge_decode(messages, encoding="passthrough"):
    try:
        from cv_bridge import CvBridge

        return [CvBridge().imgmsg_to_cv2(message, encoding) for message in messages]
    except ImportError:
        pass
    python = ["/usr/bin/python3", "-I", "-c"]
    if subprocess.run([*python, "import cv_bridge"], env={}, capture_output=True).returncode:
        pytest.skip("needs cv_bridge: apt install python3-cv-bridge python3-sensor-msgs")
    questions = [
        ({name: getattr(m, name) for name in _FIELDS} | {"data": bytes(m.data)}, encoding)
        for m in messages
    ]
    output = subprocess.check_output([*python, _PROGRAM], input=pickle.dumps(questions), env={})
    return [np.frombuffer(data, kind).reshape(shape) for shape, kind, data in pickle.loads(output)]
