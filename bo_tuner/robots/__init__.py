"""The robot interface (`robot.Robot`), its plants, and the two bipeds. `registry` finds them by name."""
