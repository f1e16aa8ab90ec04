<?xml version="1.0" encoding="UTF-8"?>
<!-- The nodes load this themselves: see transport.py. They offer publishers only UDP, whose buffer
     is the receiver's, and still send through shared memory to subscribers that offer it. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>roomy_udp</transport_id>
      <type>UDPv4</type>
      <receiveBufferSize>33554432</receiveBufferSize>
      <maxInitialPeersRange>32</maxInitialPeersRange>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>shared_memory</transport_id>
      <type>SHM</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="receive_large_images" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList>
        <locator><udpv4/></locator>
      </defaultUnicastLocatorList>
      <userTransports>
        <transport_id>roomy_udp</transport_id>
        <transport_id>shared_memory</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <!-- ROS needs no look-up of types, and Fast DDS 3.2 now and then crashes in it. -->
      <propertiesPolicy>
        <properties>
          <property><name>fastdds.type_propagation</name><value>disabled</value></property>
        </properties>
      </propertiesPolicy>
    </rtps>
  </participant>
</profiles>
