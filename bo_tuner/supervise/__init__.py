"""A trial's life (`supervisor.Supervisor`) and the guard, as state machines that know nothing of ROS."""
