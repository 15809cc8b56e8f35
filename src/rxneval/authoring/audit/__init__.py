"""The adversarial principles of RxnBench, as checks on any question set or draft."""
