# A PID joint with no simulator. Start the robot with `python robot.py`, then `bo-tuner run study.yaml --out DIR`.
parameters:
  kp: {min: 1, max: 200, log: true}
  ki: {min: 0.1, max: 200, log: true}
  kd: {min: 0.1, max: 10, log: true}
baseline: {kp: 8, ki: 1, kd: 0.5}
optimizer: {trials: 5}

controller:
  node: /servo
trial:
  reset: auto                # one start from you, and then it homes itself
  duration: 1.5
  signals:
    angle: {topic: /joint_states, field: "position[elbow]"}
    wanted: {topic: /servo/reference, field: data}
  fall: {limits: {angle: [-0.3, 1.4]}}
  cost: {rms_error: [angle, wanted]}
  on_reset:
    - {call: /servo/home}
  on_start:
    - {call: /servo/start}
    - {publish: /servo/reference, message: {data: 0.8}}
  on_stop:
    - {call: /servo/stop}

simulation:                  # none is needed: the joint's plant is fitted to the trials
  pid: {p: kp, i: ki, d: kd, reference: wanted, measured: angle, limit: 25}
