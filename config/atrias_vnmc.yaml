# The virtual neuromuscular controller on ATRIAS: Rai et al. (2019), section 5.3.
# Each range is 0.6 to 1.4 times the authors' nominal value. Theirs, 0.75 to 1.25, is too easy on this robot.
name: ATRIAS, virtual neuromuscular controller, 50 parameters

parameters:
  # Posture and foot placement
  lean_target: {min: 0.105, max: 0.244}                   # rad
  landing_angle: {min: 0.733, max: 1.71}                  # rad; 1.571 is vertical
  landing_distance_gain: {min: 0.0524, max: 0.122}        # rad/m
  landing_speed_gain: {min: 0.0524, max: 0.122}           # rad s/m
  clearance_length: {min: 0.554, max: 1.29}               # m
  # Stance: each muscle's resting stimulation
  stance_tone_flexor: {min: 0.03, max: 0.07}
  stance_tone_gluteus: {min: 0.03, max: 0.07}
  stance_tone_hamstrings: {min: 0.03, max: 0.07}
  stance_tone_rectus: {min: 0.006, max: 0.014}
  stance_tone_vasti: {min: 0.048, max: 0.112}
  stance_tone_biceps: {min: 0.012, max: 0.028}
  # Stance: support, and the guard against overextending the knee
  vasti_force_gain: {min: 0.66, max: 1.54}
  knee_guard_margin: {min: 0.0524, max: 0.122}            # rad from straight
  knee_guard_vasti: {min: 6, max: 14}                     # 1/rad
  knee_guard_biceps: {min: 3, max: 7}                     # 1/rad
  # Stance: the trunk's balance
  trunk_flexor_stiffness: {min: 0.6, max: 1.4}            # 1/rad
  trunk_flexor_damping: {min: 0.18, max: 0.42}            # s/rad
  trunk_gluteus_stiffness: {min: 0.6, max: 1.4}           # 1/rad
  trunk_gluteus_damping: {min: 0.18, max: 0.42}           # s/rad
  trunk_hamstrings_share: {min: 0.6, max: 1.4}
  # Stance: countering the other leg's swing, by the swinging muscle
  counter_gluteus: {min: 0.06, max: 0.14}
  counter_rectus: {min: 0.06, max: 0.14}
  counter_flexor: {min: 0.06, max: 0.14}
  counter_hamstrings: {min: 0.06, max: 0.14}
  # Swing: each muscle's resting stimulation
  swing_tone_flexor: {min: 0.006, max: 0.014}
  swing_tone_gluteus: {min: 0.006, max: 0.014}
  swing_tone_hamstrings: {min: 0.006, max: 0.014}
  swing_tone_rectus: {min: 0.006, max: 0.014}
  swing_tone_vasti: {min: 0.006, max: 0.014}
  swing_tone_biceps: {min: 0.012, max: 0.028}
  # Swing: when to stop the leg, and when to ready it to land
  stop_margin: {min: 0.262, max: 0.611}                   # rad
  landing_leg_rate: {min: 1.88, max: 4.4}                 # rad/s
  # Swing: the hip
  swing_flexor_stiffness: {min: 1.8, max: 4.2}            # 1/rad
  swing_flexor_damping: {min: 0.3, max: 0.7}              # s/rad
  swing_gluteus_stiffness: {min: 0.3, max: 0.7}           # 1/rad
  swing_gluteus_damping: {min: 0.3, max: 0.7}             # s/rad
  # Swing: flexing the knee, then holding it
  knee_flex_biceps: {min: 0.6, max: 1.4}                  # s/rad
  knee_hold_rectus: {min: 0.06, max: 0.14}                # s/rad
  knee_hold_vasti_threshold: {min: 0.06, max: 0.14}
  knee_hold_vasti_share: {min: 0.06, max: 0.14}
  knee_hold_biceps: {min: 0.6, max: 1.4}
  # Swing: stopping the leg
  stop_hamstrings: {min: 1.8, max: 4.2}                   # 1/rad
  stop_biceps_share: {min: 0.3, max: 0.7}
  stop_biceps_threshold: {min: 0.39, max: 0.91}
  # Swing: readying it to land
  landing_flexor: {min: 0.24, max: 0.56}                  # 1/rad
  landing_gluteus: {min: 0.24, max: 0.56}                 # 1/rad
  landing_knee_margin: {min: 0.0524, max: 0.122}          # rad from straight
  landing_vasti: {min: 0.18, max: 0.42}                   # 1/rad
  # Double support, per body weight on the leading leg
  stance_fade_out: {min: 0.6, max: 1.4}
  swing_fade_in: {min: 0.6, max: 1.4}

optimizer: {strategy: auto, trials: 50, seed: 0}

robot: {model: atrias, policy: vnmc, fidelity: full}

trial:
  settle: 2.5       # reactive stepping gets the robot going, and then hands over
  duration: 30
  speed: 1.0
  cost: tracking
  # The stance leg's load dips in mid-stance, which must not count as a step.
  steps: {contacts: [left_load, right_load], threshold: 0.5, shortest_swing: 0.2}

simulation:
  fidelity: simple_gears
  samples: 200000
  duration: 5
  features: [seconds, x_end, torque_squared, x_1, x_2, x_3, x_4, x_5, tilt_1, tilt_2, tilt_3, tilt_4, tilt_5]
  # `auto` fits these to the trials. The simplified gears still have no friction.
  rollouts: 150
  unknowns:
    mass_scale: {min: 0.9, max: 1.1}
    com_shift: {min: -0.03, max: 0.03}    # m
    delay: {min: 0, max: 0.002}           # s
