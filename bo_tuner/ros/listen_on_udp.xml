<?xml version="1.0" encoding="UTF-8"?>
<!-- A Fast DDS profile that offers publishers a UDP port and no shared memory. See transport.py. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="bo_tuner" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList>
        <locator><udpv4/></locator>
      </defaultUnicastLocatorList>
    </rtps>
  </participant>
</profiles>
