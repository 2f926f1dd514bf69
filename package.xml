<?xml version="1.0"?>
<package format="3">
  <name>bo_tuner</name>
  <version>0.1.0</version>
  <description>Tune a robot's controller by Bayesian optimisation, in few trials and few falls.</description>
  <maintainer email="maintainers@bo-tuner.invalid">The bo_tuner maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- The Python libraries come from pip, by setup.py: BoTorch and GPyTorch have no rosdep key. -->
  <exec_depend>action_msgs</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rosidl_parser</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>

  <test_depend>python3-pytest</test_depend>
  <test_depend>test_msgs</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
