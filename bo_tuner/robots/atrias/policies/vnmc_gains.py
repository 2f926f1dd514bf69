"""The VNMC's 50 parameters, in the authors' order. The values are ours, from a search on the simulated robot."""

DEFAULTS = {
    # Posture and foot placement
    "lean_target": 0.165,  # rad
    "landing_angle": 1.06,  # rad; 1.571 is vertical
    "landing_distance_gain": 0.0911,  # rad/m
    "landing_speed_gain": 0.1,  # rad s/m
    "clearance_length": 0.832,  # m
    # Stance: each muscle's resting stimulation
    "stance_tone_flexor": 0.0476,
    "stance_tone_gluteus": 0.0514,
    "stance_tone_hamstrings": 0.0543,
    "stance_tone_rectus": 0.00903,
    "stance_tone_vasti": 0.101,
    "stance_tone_biceps": 0.0242,
    # Stance: support, and the guard against overextending the knee
    "vasti_force_gain": 0.842,
    "knee_guard_margin": 0.103,  # rad from straight
    "knee_guard_vasti": 8.12,  # 1/rad
    "knee_guard_biceps": 4.29,  # 1/rad
    # Stance: the trunk's balance
    "trunk_flexor_stiffness": 0.882,  # 1/rad
    "trunk_flexor_damping": 0.325,  # s/rad
    "trunk_gluteus_stiffness": 0.976,  # 1/rad
    "trunk_gluteus_damping": 0.325,  # s/rad
    "trunk_hamstrings_share": 0.745,
    # Stance: countering the other leg's swing, by the swinging muscle
    "counter_gluteus": 0.0791,
    "counter_rectus": 0.118,
    "counter_flexor": 0.114,
    "counter_hamstrings": 0.104,
    # Swing: each muscle's resting stimulation
    "swing_tone_flexor": 0.0102,
    "swing_tone_gluteus": 0.00943,
    "swing_tone_hamstrings": 0.00916,
    "swing_tone_rectus": 0.0122,
    "swing_tone_vasti": 0.0114,
    "swing_tone_biceps": 0.0215,
    # Swing: when to stop the leg, and when to ready it to land
    "stop_margin": 0.555,  # rad
    "landing_leg_rate": 3.33,  # rad/s
    # Swing: the hip
    "swing_flexor_stiffness": 2.72,  # 1/rad
    "swing_flexor_damping": 0.534,  # s/rad
    "swing_gluteus_stiffness": 0.503,  # 1/rad
    "swing_gluteus_damping": 0.461,  # s/rad
    # Swing: flexing the knee, then holding it
    "knee_flex_biceps": 0.768,  # s/rad
    "knee_hold_rectus": 0.0943,  # s/rad
    "knee_hold_vasti_threshold": 0.122,
    "knee_hold_vasti_share": 0.11,
    "knee_hold_biceps": 1.29,
    # Swing: stopping the leg
    "stop_hamstrings": 2.81,  # 1/rad
    "stop_biceps_share": 0.388,
    "stop_biceps_threshold": 0.81,
    # Swing: readying it to land
    "landing_flexor": 0.334,  # 1/rad
    "landing_gluteus": 0.521,  # 1/rad
    "landing_knee_margin": 0.0771,  # rad from straight
    "landing_vasti": 0.394,  # 1/rad
    # Double support, per body weight on the leading leg
    "stance_fade_out": 1.2,
    "swing_fade_in": 1.07,
}
