<?xml version="1.0"?>
<robot name="neck">
  <link name="base_link"/>
  <link name="neck_link"/>
  <link name="head_link"/>
  <link name="camera_optical_frame"/>

  <joint name="head_pan_joint" type="revolute">
    <parent link="base_link"/>
    <child link="neck_link"/>
    <origin xyz="0 0 1.2"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.2" upper="1.2" velocity="1.5" effort="2"/>
  </joint>
  <joint name="head_tilt_joint" type="revolute">
    <parent link="neck_link"/>
    <child link="head_link"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.5" upper="0.7" velocity="1.5" effort="2"/>
  </joint>
  <!-- An optical frame has z forward, x right and y down. -->
  <joint name="camera_joint" type="fixed">
    <parent link="head_link"/>
    <child link="camera_optical_frame"/>
    <origin xyz="0.05 0 0.04" rpy="-1.5708 0 -1.5708"/>
  </joint>

  <ros2_control name="neck" type="system">
    <hardware>
      <!-- It reports each command as reached. Your servos' plugin goes here. -->
      <plugin>mock_components/GenericSystem</plugin>
    </hardware>
    <joint name="head_pan_joint">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0.0</param></state_interface>
    </joint>
    <joint name="head_tilt_joint">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0.0</param></state_interface>
    </joint>
  </ros2_control>
</robot>
