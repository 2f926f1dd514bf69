"""Trials as bags, with no ROS: `trial_bags` writes them, `recorded_trials` reads them, `replay_scorer` scores them."""
