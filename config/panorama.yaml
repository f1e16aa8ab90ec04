# The 360° settings most often changed; docs/panoramas.md explains them.
/**:
  ros__parameters:
    projection: equirectangular  # or dual_fisheye
    panorama:
      preset: realtime
      min_elevation: -90.0
      mount:
        roll: 0.0
