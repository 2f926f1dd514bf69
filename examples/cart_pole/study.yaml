# A cart and pole with its own simulator. Start the robot with `python robot.py`, then
# `bo-tuner run study.yaml --out DIR`. `bo-tuner rehearse` needs no robot.
parameters:
  "gains[0]": {min: 0.5, max: 60, log: true}    # on the cart's position
  "gains[1]": {min: 0.5, max: 60, log: true}    # its speed
  "gains[2]": {min: 10, max: 200, log: true}    # the pole's lean
  "gains[3]": {min: 1, max: 50, log: true}      # its rate
optimizer: {trials: 8}

controller:
  node: /balancer
trial:
  duration: 3
  signals:
    position: {topic: /joint_states, field: "position[cart]"}
    lean: {topic: /joint_states, field: "position[pole]"}
  fall: {limits: {lean: [-0.4, 0.4], position: [-0.6, 0.6]}}
  cost: cart_model:cost
  on_reset:
    - {call: /balancer/reset}
  on_start:
    - {call: /balancer/enable, request: {data: true}}
  on_stop:
    - {call: /balancer/enable, request: {data: false}}

simulation:
  function: cart_model:rollout
  samples: 1000
  features: [seconds, lean_rms, position_rms]
