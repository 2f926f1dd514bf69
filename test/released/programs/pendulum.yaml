# pendulum.yaml
parameters:
  kp: {min: 5, max: 300, log: true}
  kd: {min: 0.1, max: 100, log: true}
trial:
  duration: 2.5
  fall: {max_tilt: 0.8}
  cost: {rms_error: [tilt, 0]}
simulation:
  function: pendulum:rollout
  samples: 256
