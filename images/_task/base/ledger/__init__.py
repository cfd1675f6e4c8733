"""A tiny project that stands for a benchmark's task."""
