# A robot in your own Gazebo world. Start robot.py, then `bo-tuner run study.yaml --out DIR`.
parameters:
  kp: {min: 0.2, max: 20, log: true}
  ki: {min: 0.05, max: 10, log: true}
baseline: {kp: 0.4, ki: 0.1}
optimizer: {trials: 12}

controller:
  node: /rover
trial:
  reset: auto
  clock: sim
  speed: [{speed: 0.8, seconds: 3}, {speed: 0.3, seconds: 2}]
  target: /cmd_vel
  odometry: /odom
  fall: {max_tilt: 0.3}
  on_reset:
    - {wait: 2}                  # a teleport keeps the robot's speed, so let it come to rest first
    - {call: /rover/teleport}
    - {wait: 0.5}
