"""The bo-tuner command, `app.main`."""
