# A joint under ros2_control's pid_controller. Checked against its Jazzy source; not run on the real stack.
# Here the controller is `pid`, its one joint is `joint1`, and it is loaded and configured but not active.
parameters:
  gains.joint1.p: {min: 5, max: 200, log: true}
  gains.joint1.i: {min: 0.1, max: 100, log: true}
  gains.joint1.d: {min: 0.1, max: 10, log: true}
  gains.joint1.save_i_term: false      # else a trial starts with the last one's integral
baseline: {gains.joint1.p: 20, gains.joint1.i: 1, gains.joint1.d: 1}
optimizer: {trials: 6, max_step: 0.3}

controller:
  node: /pid
trial:
  duration: 3
  signals:
    angle: {topic: /joint_states, field: "position[joint1]"}
    wanted: {topic: /pid/reference, field: "values[joint1]"}
  fall: {limits: {angle: [-0.5, 1.2]}}
  cost: {rms_error: [angle, wanted]}
  on_start:
    - call: /controller_manager/switch_controller
      request: {activate_controllers: [pid], strictness: 2}      # strict: fail if it cannot be activated
    - {publish: /pid/reference, message: {dof_names: [joint1], values: [0.5]}}
  on_stop:                             # an inactive controller holds nothing: activate one that does, if you need it
    - call: /controller_manager/switch_controller
      request: {deactivate_controllers: [pid], strictness: 1}    # best effort: it may be inactive already

simulation:                            # the joint's plant is fitted to the trials. Add `limit` if you clamp the command
  pid: {p: gains.joint1.p, i: gains.joint1.i, d: gains.joint1.d, reference: wanted, measured: angle}
