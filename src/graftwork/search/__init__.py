"""The searches, as loops in Python over the core's kernels."""
