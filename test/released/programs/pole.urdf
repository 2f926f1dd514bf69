<robot name="pole">
  <link name="world"/>
  <joint name="rail" type="prismatic">
    <parent link="world"/> <child link="cart"/> <origin xyz="0 0 1"/> <axis xyz="1 0 0"/>
    <limit lower="-50" upper="50" effort="30" velocity="10"/>
  </joint>
  <link name="cart">
    <inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="hinge" type="continuous">
    <parent link="cart"/> <child link="pole"/> <axis xyz="0 1 0"/>
  </joint>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 0.5"/><mass value="0.3"/><inertia ixx="0.03" iyy="0.03" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="end" type="fixed"><parent link="pole"/> <child link="tip"/> <origin xyz="0 0 1"/></joint>
  <link name="tip"/>
</robot>
