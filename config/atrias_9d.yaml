# Reactive stepping on ATRIAS with all nine gains tuned: Rai et al. (2019), section 5.1.2, in the authors' box.
name: ATRIAS, reactive stepping, 9 parameters

parameters:
  speed_gain: {min: 0.0, max: 1.0}          # s: how much further it steps per m/s of excess speed
  swing_time: {min: 0.1, max: 0.7}          # s
  distance_gain: {min: 0.0, max: 0.1}       # how much further it steps per m past the stance toe
  pitch_stiffness: {min: 200, max: 1000}    # N of forward ground force per rad of lean
  pitch_damping: {min: 50, max: 200}        # N s/rad
  pitch_target: {min: -0.3927, max: 0.7854} # rad, forward
  height_target: {min: 0.7, max: 1.2}       # m, of the centre of mass
  height_stiffness: {min: 1000, max: 3500}  # N/m
  height_damping: {min: 100, max: 350}      # N s/m

optimizer: {strategy: auto, trials: 20, seed: 0}

robot: {model: atrias, policy: reactive, fidelity: noisy}

trial:
  speed:
    - {speed: 0.4, steps: 30}
  cost: tracking

simulation:
  fidelity: no_boom
  samples: 100000
  duration: 5
  features: [seconds, x_end, tilt_mean, speed_mean]
  # `auto` fits this plant to the trials. It lacks the unequal springs, the links' own errors and the sensors' noise.
  fitted_fidelity: full
  rollouts: 350
  unknowns:
    mass_scale: {min: 0.9, max: 1.1}
    com_shift: {min: -0.03, max: 0.03}        # m
    friction_scale: {min: 0, max: 300}        # the URDF's gears have almost none
    delay: {min: 0, max: 0.004}               # s
    sensor_lag.boom_yaw: {min: 0, max: 0.3}   # s. With no IMU, the body's rates come from the boom's coarse sensors
    sensor_lag.boom_elevation: {min: 0, max: 0.3}
    sensor_lag.boom_pitch: {min: 0, max: 0.3}
