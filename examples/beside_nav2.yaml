/**/saliency:
  ros__parameters:
    fixed_frame: odom  # Not map, which jumps when the localiser corrects it.
    ignore: ["map 4.0 1.5 1.4 0.6"]  # A television: its frame, x, y, z and radius.
