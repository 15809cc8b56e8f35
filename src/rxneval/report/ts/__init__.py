"""TSBench's parts of a report."""
