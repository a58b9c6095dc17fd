"""Conversations with a Heat API, whose answers are compared with those that Heat gave."""
