"""Benchmarks against peers: `pytest bench --corpus FOLDER`. See docs/benchmarks.md."""
