<?xml version="1.0"?>
<!--
  A planar 80 kg human, with the segments of Geyer and Herr (2010). Angles are zero when it stands straight.
  Positive is hip extension, knee flexion and ankle plantarflexion. Only the inertias about y have any effect.
-->
<robot name="biped7">
  <link name="world"/>
  <joint name="base_x" type="prismatic">
    <parent link="world"/>
    <child link="slider"/>
    <origin xyz="0 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-10000.0" upper="10000.0" effort="1000" velocity="100"/>
  </joint>
  <link name="slider">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.001"/>
      <inertia ixx="1e-06" iyy="1e-06" izz="1e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="base_z" type="prismatic">
    <parent link="slider"/>
    <child link="lift"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-10000.0" upper="10000.0" effort="1000" velocity="100"/>
  </joint>
  <link name="lift">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.001"/>
      <inertia ixx="1e-06" iyy="1e-06" izz="1e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="base_pitch" type="continuous">
    <parent link="lift"/>
    <child link="trunk"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="trunk">
    <inertial>
      <origin xyz="0 0 0.35"/>
      <mass value="53.5"/>
      <inertia ixx="3.0" iyy="3.0" izz="3.0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.4"/><geometry><box size="0.2 0.35 0.8"/></geometry></visual>
  </link>
  <joint name="neck" type="fixed">
    <parent link="trunk"/>
    <child link="head"/>
    <origin xyz="0 0 0.8"/>
  </joint>
  <link name="head"/>

  <joint name="left_hip" type="revolute">
    <parent link="trunk"/>
    <child link="left_thigh"/>
    <origin xyz="0 0.1 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.618" upper="0.8727" effort="1000" velocity="100"/>
  </joint>
  <link name="left_thigh">
    <inertial>
      <origin xyz="0 0 -0.2"/>
      <mass value="8.5"/>
      <inertia ixx="0.15" iyy="0.15" izz="0.15" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.25"/><geometry><cylinder radius="0.06" length="0.5"/></geometry></visual>
  </link>
  <joint name="left_knee" type="revolute">
    <parent link="left_thigh"/>
    <child link="left_shank"/>
    <origin xyz="0 0 -0.5"/>
    <axis xyz="0 1 0"/>
    <limit lower="0.0873" upper="3.0543" effort="1000" velocity="100"/>
  </joint>
  <link name="left_shank">
    <inertial>
      <origin xyz="0 0 -0.2"/>
      <mass value="3.5"/>
      <inertia ixx="0.05" iyy="0.05" izz="0.05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.25"/><geometry><cylinder radius="0.04" length="0.5"/></geometry></visual>
  </link>
  <joint name="left_ankle" type="revolute">
    <parent link="left_shank"/>
    <child link="left_foot"/>
    <origin xyz="0 0 -0.5"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.3491" upper="0.6981" effort="1000" velocity="100"/>
  </joint>
  <link name="left_foot">
    <inertial>
      <origin xyz="0.02 0 0"/>
      <mass value="1.25"/>
      <inertia ixx="0.005" iyy="0.005" izz="0.005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.06 0 0"/><geometry><box size="0.2 0.08 0.02"/></geometry></visual>
    <collision><origin xyz="-0.04 0 0"/><geometry><sphere radius="0.01"/></geometry></collision>
    <collision><origin xyz="0.16 0 0"/><geometry><sphere radius="0.01"/></geometry></collision>
  </link>
  <joint name="left_heel_mount" type="fixed">
    <parent link="left_foot"/>
    <child link="left_heel"/>
    <origin xyz="-0.04 0 0"/>
  </joint>
  <link name="left_heel"/>
  <joint name="left_ball_mount" type="fixed">
    <parent link="left_foot"/>
    <child link="left_ball"/>
    <origin xyz="0.16 0 0"/>
  </joint>
  <link name="left_ball"/>

  <joint name="right_hip" type="revolute">
    <parent link="trunk"/>
    <child link="right_thigh"/>
    <origin xyz="0 -0.1 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.618" upper="0.8727" effort="1000" velocity="100"/>
  </joint>
  <link name="right_thigh">
    <inertial>
      <origin xyz="0 0 -0.2"/>
      <mass value="8.5"/>
      <inertia ixx="0.15" iyy="0.15" izz="0.15" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.25"/><geometry><cylinder radius="0.06" length="0.5"/></geometry></visual>
  </link>
  <joint name="right_knee" type="revolute">
    <parent link="right_thigh"/>
    <child link="right_shank"/>
    <origin xyz="0 0 -0.5"/>
    <axis xyz="0 1 0"/>
    <limit lower="0.0873" upper="3.0543" effort="1000" velocity="100"/>
  </joint>
  <link name="right_shank">
    <inertial>
      <origin xyz="0 0 -0.2"/>
      <mass value="3.5"/>
      <inertia ixx="0.05" iyy="0.05" izz="0.05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.25"/><geometry><cylinder radius="0.04" length="0.5"/></geometry></visual>
  </link>
  <joint name="right_ankle" type="revolute">
    <parent link="right_shank"/>
    <child link="right_foot"/>
    <origin xyz="0 0 -0.5"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.3491" upper="0.6981" effort="1000" velocity="100"/>
  </joint>
  <link name="right_foot">
    <inertial>
      <origin xyz="0.02 0 0"/>
      <mass value="1.25"/>
      <inertia ixx="0.005" iyy="0.005" izz="0.005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.06 0 0"/><geometry><box size="0.2 0.08 0.02"/></geometry></visual>
    <collision><origin xyz="-0.04 0 0"/><geometry><sphere radius="0.01"/></geometry></collision>
    <collision><origin xyz="0.16 0 0"/><geometry><sphere radius="0.01"/></geometry></collision>
  </link>
  <joint name="right_heel_mount" type="fixed">
    <parent link="right_foot"/>
    <child link="right_heel"/>
    <origin xyz="-0.04 0 0"/>
  </joint>
  <link name="right_heel"/>
  <joint name="right_ball_mount" type="fixed">
    <parent link="right_foot"/>
    <child link="right_ball"/>
    <origin xyz="0.16 0 0"/>
  </joint>
  <link name="right_ball"/>
</robot>
