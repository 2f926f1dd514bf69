"""Running a policy: its interface (`policy.Policy`), the controller, its fail-safe, and muscles."""
