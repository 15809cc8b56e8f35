"""RxnBench's parts of a report."""
