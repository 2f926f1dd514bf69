# Nav2's regulated pure pursuit controller, as the plug-in FollowPath. Checked against its Jazzy source; not run on
# the real stack. A trial drives to a goal: reaching it ends the trial, and an abort or the time limit is a fall.
parameters:
  FollowPath.lookahead_dist: {min: 0.3, max: 1.2}
  FollowPath.regulated_linear_scaling_min_radius: {min: 0.3, max: 1.5}
  FollowPath.rotate_to_heading_angular_vel: {min: 0.5, max: 2.5}
  FollowPath.use_velocity_scaled_lookahead_dist: false      # else lookahead_dist is not used
optimizer: {trials: 20}

controller:
  node: /controller_server
trial:
  duration: 60
  odometry: /odom
  speed: 0.5                           # the cost is the RMS shortfall from this speed on the way
  cost: tracking
  on_reset:                            # drive back to the start, with the original parameters
    - goal: /navigate_to_pose
      request: {pose: {header: {frame_id: map}, pose: {position: {x: 0.0, y: 0.0}}}}
      timeout: 120
  on_start:
    - goal: /navigate_to_pose
      request: {pose: {header: {frame_id: map}, pose: {position: {x: 3.0, y: 1.0}}}}
