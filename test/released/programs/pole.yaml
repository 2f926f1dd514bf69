parameters:
  tilt_gain: {min: 5, max: 150}
  speed_gain: {min: 0, max: 20}
robot: {model: "pole:ROBOT", policy: "pole:POLICY", fidelity: noisy}
trial: {speed: 0.5, duration: 3, fall: {max_tilt: 0.5}}
simulation: {fidelity: full, samples: 200}
