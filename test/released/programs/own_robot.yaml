parameters:
  kp: {min: 1, max: 200, log: true}
  ki: {min: 0.1, max: 200, log: true}
  kd: {min: 0.1, max: 10, log: true}
baseline: {kp: 8, ki: 1, kd: 0.5}
controller:
  node: /servo
trial:
  duration: 1.5
  signals:
    angle: {topic: /joint_states, field: "position[elbow]"}
    wanted: {topic: /servo/reference, field: data}
  fall: {limits: {angle: [-0.3, 1.4]}}
  cost: {rms_error: [angle, wanted]}
  on_reset: [{call: /servo/home}]
  on_start: [{call: /servo/start}, {publish: /servo/reference, message: {data: 0.8}}]
  on_stop: [{call: /servo/stop}]
