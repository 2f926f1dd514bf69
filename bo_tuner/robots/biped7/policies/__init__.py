"""The policy for the seven-link biped. It reads the `sensed` record of robots/biped7/robot.py."""
