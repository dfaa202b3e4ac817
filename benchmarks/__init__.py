"""Everything that is measured: `python -m benchmarks`."""
