"""A judge model's verdicts on the replies that the rule does not accept."""
