"""Reads and writes bags, with no ROS installed.

rosbags supplies the message types and their serialisation. The files are walked here, because its
readers refuse a recording that was cut off and unpack chunks of any size.
"""
