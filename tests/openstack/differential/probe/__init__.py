"""Requests that the simulator must answer as a real cloud does."""
