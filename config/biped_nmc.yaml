# The neuromuscular controller on the seven-link biped: Rai et al. (2019), section 5.2.
# The paper gives no bounds. These are wide enough that under 1% of random points walk.
name: Seven-link biped, neuromuscular controller, 16 parameters

parameters:
  # Stance: each muscle's feedback of its own force (of its length, for the tibialis)
  gastrocnemius_gain: {min: 0, max: 10}
  gluteus_gain: {min: 0, max: 3}
  hamstrings_gain: {min: 0, max: 3}
  soleus_gain: {min: 0, max: 20}
  soleus_inhibits_tibialis: {min: 0, max: 10}
  tibialis_gain: {min: 0, max: 10}
  vasti_gain: {min: 0, max: 4}
  # Stance: the trunk's balance
  trunk_stiffness: {min: 0, max: 10}            # 1/rad
  trunk_damping: {min: 0, max: 2}               # s/rad
  trunk_gluteus_share: {min: 0, max: 3}
  # Swing
  swing_stiffness: {min: 0, max: 900}           # N m/rad
  swing_damping: {min: 0, max: 25}              # N m s/rad
  landing_angle: {min: 0.698, max: 1.571}       # rad; 1.571 is vertical
  landing_distance_gain: {min: 0, max: 0.524}   # rad/m
  landing_speed_gain: {min: 0, max: 1.047}      # rad s/m
  clearance_length: {min: 0.3, max: 1.0}        # m, to which the leg is drawn up

optimizer: {strategy: auto, trials: 100, seed: 0}

# Each seed has its own masses and inertias, within 15%, and its own rough ground after the first 10 m.
robot: {model: biped7, policy: nmc, fidelity: noisy, disturb: {terrain: 0.06}}

trial:
  duration: 30
  speed: 1.3
  cost: smooth      # or transport, from the same dataset

simulation:
  fidelity: full
  samples: 100000
  duration: 5
  features: [seconds, x_end, tilt_end, speed_end, torque_squared, height_end, vertical_speed_end, tilt_rate_end]
  # `auto` fits these to the trials. It lacks the rough ground, and the limbs' own errors.
  rollouts: 150
  unknowns:
    mass_scale: {min: 0.9, max: 1.1}
    mass_scale.trunk: {min: 0.85, max: 1.15}
    com_shift: {min: -0.01, max: 0.01}    # m
