"""The detached worker, which takes queued runs to their results."""
