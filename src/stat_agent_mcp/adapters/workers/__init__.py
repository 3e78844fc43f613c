"""Workspaces as queues, threads and worker processes."""
