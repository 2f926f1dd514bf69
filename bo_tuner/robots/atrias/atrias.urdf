<?xml version="1.0"?>
<!--
  ATRIAS on its boom. Masses, lengths and limits are those of the first author's code for Rai et al. (2019).
  Each four-bar leg is the two-link leg with the same mass matrix: the front bar is at pi + hip, and the back bar
  at pi + hip + knee. A motor joint is a gear's output, which drives its bar through a spring (drives.py).
  The values out of the sagittal plane are estimates from the parts' sizes.
-->
<robot name="atrias">
  <link name="world"/>
  <joint name="boom_yaw" type="continuous">
    <parent link="world"/>
    <child link="boom_shaft"/>
    <origin xyz="0 0 1.019"/>
    <axis xyz="0 0 1"/>
  </joint>
  <link name="boom_shaft">
    <inertial>
      <origin xyz="0 0.15 0"/>
      <mass value="12.89"/>
      <inertia ixx="1.7" iyy="1.7" izz="3.3" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.5095"/><geometry><cylinder radius="0.06" length="1.019"/></geometry></visual>
  </link>
  <!-- At zero the torso is upright, and the tube points 7.28 degrees upward. -->
  <joint name="boom_elevation" type="continuous">
    <parent link="boom_shaft"/>
    <child link="boom_tube"/>
    <origin xyz="0 0 0"/>
    <axis xyz="-1 0 0"/>
  </joint>
  <link name="boom_tube">
    <inertial>
      <origin xyz="0 -1.3193 0.1685"/>
      <mass value="4.49"/>
      <inertia ixx="3.9" iyy="0.01" izz="3.9" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 -0.9007 0.1151" rpy="1.4437 0 0"/><geometry><cylinder radius="0.03" length="1.8161"/></geometry></visual>
  </link>
  <joint name="boom_pitch" type="revolute">
    <parent link="boom_tube"/>
    <child link="torso"/>
    <origin xyz="0 -2.0249 0.2301"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.57" upper="1.57" effort="10000" velocity="100"/>
  </joint>
  <link name="torso">
    <inertial>
      <origin xyz="0 0 0.1824"/>
      <mass value="21.9034"/>
      <inertia ixx="2.2" iyy="2.2" izz="0.6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.12"/><geometry><box size="0.25 0.44 0.66"/></geometry></visual>
  </link>

  <joint name="left_roll" type="revolute">
    <parent link="torso"/>
    <child link="left_housing"/>
    <origin xyz="0 0 -0.3176"/>
    <axis xyz="1 0 0"/>
    <limit lower="-0.5" upper="0.5" effort="172" velocity="100"/>
  </joint>
  <link name="left_housing">
    <inertial>
      <origin xyz="0 0.1831 0.029"/>
      <mass value="18"/>
      <inertia ixx="0.374" iyy="0.27" izz="0.27" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0.1831 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.11" length="0.3"/></geometry></visual>
  </link>
  <joint name="left_hip" type="revolute">
    <parent link="left_housing"/>
    <child link="left_thigh"/>
    <origin xyz="0 0.1831 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.8762" upper="0.7854" effort="10000" velocity="100"/>
  </joint>
  <link name="left_thigh">
    <inertial>
      <origin xyz="0 0 -0.0813"/>
      <mass value="1.8438"/>
      <inertia ixx="0.0326" iyy="0.0326" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.25"/><geometry><cylinder radius="0.02" length="0.5"/></geometry></visual>
  </link>
  <joint name="left_knee" type="revolute">
    <parent link="left_thigh"/>
    <child link="left_shank"/>
    <origin xyz="0 0 -0.5"/>
    <axis xyz="0 1 0"/>
    <limit lower="0.4451" upper="2.7925" effort="10000" velocity="100"/>
  </joint>
  <link name="left_shank">
    <inertial>
      <origin xyz="0 0 -0.218"/>
      <mass value="0.5"/>
      <inertia ixx="0.107" iyy="0.107" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.25"/><geometry><cylinder radius="0.015" length="0.5"/></geometry></visual>
    <collision><origin xyz="0 0 -0.5"/><geometry><sphere radius="0.02"/></geometry></collision>
  </link>
  <joint name="left_toe_mount" type="fixed">
    <parent link="left_shank"/>
    <child link="left_toe"/>
    <origin xyz="0 0 -0.5"/>
  </joint>
  <link name="left_toe"/>
  <joint name="left_front_motor" type="continuous">
    <parent link="left_housing"/>
    <child link="left_front_gear"/>
    <origin xyz="0 0.1831 0"/>
    <axis xyz="0 1 0"/>
    <limit effort="698.8" velocity="8.3"/>
    <dynamics friction="0.2"/>
  </joint>
  <link name="left_front_gear"/>
  <joint name="left_back_motor" type="continuous">
    <parent link="left_housing"/>
    <child link="left_back_gear"/>
    <origin xyz="0 0.1831 0"/>
    <axis xyz="0 1 0"/>
    <limit effort="698.8" velocity="8.3"/>
    <dynamics friction="0.2"/>
  </joint>
  <link name="left_back_gear"/>

  <joint name="right_roll" type="revolute">
    <parent link="torso"/>
    <child link="right_housing"/>
    <origin xyz="0 0 -0.3176"/>
    <axis xyz="1 0 0"/>
    <limit lower="-0.5" upper="0.5" effort="172" velocity="100"/>
  </joint>
  <link name="right_housing">
    <inertial>
      <origin xyz="0 -0.1831 0.029"/>
      <mass value="18"/>
      <inertia ixx="0.374" iyy="0.27" izz="0.27" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 -0.1831 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.11" length="0.3"/></geometry></visual>
  </link>
  <joint name="right_hip" type="revolute">
    <parent link="right_housing"/>
    <child link="right_thigh"/>
    <origin xyz="0 -0.1831 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.8762" upper="0.7854" effort="10000" velocity="100"/>
  </joint>
  <link name="right_thigh">
    <inertial>
      <origin xyz="0 0 -0.0813"/>
      <mass value="1.8438"/>
      <inertia ixx="0.0326" iyy="0.0326" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.25"/><geometry><cylinder radius="0.02" length="0.5"/></geometry></visual>
  </link>
  <joint name="right_knee" type="revolute">
    <parent link="right_thigh"/>
    <child link="right_shank"/>
    <origin xyz="0 0 -0.5"/>
    <axis xyz="0 1 0"/>
    <limit lower="0.4451" upper="2.7925" effort="10000" velocity="100"/>
  </joint>
  <link name="right_shank">
    <inertial>
      <origin xyz="0 0 -0.218"/>
      <mass value="0.5"/>
      <inertia ixx="0.107" iyy="0.107" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.25"/><geometry><cylinder radius="0.015" length="0.5"/></geometry></visual>
    <collision><origin xyz="0 0 -0.5"/><geometry><sphere radius="0.02"/></geometry></collision>
  </link>
  <joint name="right_toe_mount" type="fixed">
    <parent link="right_shank"/>
    <child link="right_toe"/>
    <origin xyz="0 0 -0.5"/>
  </joint>
  <link name="right_toe"/>
  <joint name="right_front_motor" type="continuous">
    <parent link="right_housing"/>
    <child link="right_front_gear"/>
    <origin xyz="0 -0.1831 0"/>
    <axis xyz="0 1 0"/>
    <limit effort="698.8" velocity="8.3"/>
    <dynamics friction="0.2"/>
  </joint>
  <link name="right_front_gear"/>
  <joint name="right_back_motor" type="continuous">
    <parent link="right_housing"/>
    <child link="right_back_gear"/>
    <origin xyz="0 -0.1831 0"/>
    <axis xyz="0 1 0"/>
    <limit effort="698.8" velocity="8.3"/>
    <dynamics friction="0.2"/>
  </joint>
  <link name="right_back_gear"/>
</robot>
