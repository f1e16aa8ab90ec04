<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS sends through 512 KB of shared memory, so part of every larger image is lost and sent
     again 10 ms later. This makes room for two 1920×1080 frames. The memory is the sender's: set
     FASTDDS_DEFAULT_PROFILES_FILE (before Kilted, FASTRTPS_DEFAULT_PROFILES_FILE) for the camera,
     and for our nodes, which would otherwise ask for UDP. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
      <!-- ROS needs no look-up of types, and Fast DDS 3.2 now and then crashes in it. -->
      <propertiesPolicy>
        <properties>
          <property><name>fastdds.type_propagation</name><value>disabled</value></property>
        </properties>
      </propertiesPolicy>
    </rtps>
  </participant>
</profiles>
