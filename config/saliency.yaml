# The settings most often changed, at their defaults; docs/parameters.md lists them all.
# `saliency run --config` reads this file too.
/**:
  ros__parameters:
    model: learned
    device: auto
    pathways: [static, dynamic, face]
    working_size: 640
    center_bias: false
    image_transport: raw
    camera:
      field_of_view: 60.0
    gaze:
      distance: 2.0
    motion:
      fixed_camera: false
