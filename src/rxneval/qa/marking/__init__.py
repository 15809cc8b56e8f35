"""Marking a reply: rules extract its answer, and a judge model reads what they cannot."""
