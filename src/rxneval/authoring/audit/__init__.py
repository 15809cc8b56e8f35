"""Checks on a question set or a draft, after RxnBench's rules for adversarial questions."""
