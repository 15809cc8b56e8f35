"""From a reply to an outcome: the rules, and then the judge."""
