"""The `analysis` toolset: the jobs that take more than one test."""
