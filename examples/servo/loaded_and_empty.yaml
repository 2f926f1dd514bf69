# The same joint, tuned for tracking plus energy, under a torque limit, with and without a payload.
parameters:
  kp: {min: 1, max: 200, log: true}
  ki: {min: 0.1, max: 200, log: true}
  kd: {min: 0.1, max: 10, log: true, step: 0.05}
constraints: ["kp >= 4 * kd"]
baseline: {kp: 8, ki: 1, kd: 0.5}

controller:
  node: /servo
trial:
  reset: auto
  duration: 1.5
  signals:
    angle: {topic: /joint_states, field: "position[elbow]"}
    wanted: {topic: /servo/reference, field: data}
    torque: {topic: /joint_states, field: "max(abs(effort))"}
    power: {topic: /joint_states, field: "sum(abs(effort * velocity))"}
  metrics:
    error: rms(angle - wanted)
    watts: mean(power)
    peak_torque: max(torque)
    late: settling_time(angle, wanted, 0.05)
  cost: error + watts / 100
  require: {peak_torque: [null, 16]}
  fall: {limits: {angle: [-0.3, 1.4]}}
  on_reset: [{call: /servo/home}]
  on_start: [{call: /servo/start}, {publish: /servo/reference, message: {data: 0.8}}]
  on_stop: [{call: /servo/stop}]

conditions:
  empty: {}
  loaded:
    prompt: Put 1 kg in the gripper
    set:  # this robot is simulated, so a parameter does what you would
      trial.on_reset: [{call: /servo/home}, {set: {payload: 1}}]
