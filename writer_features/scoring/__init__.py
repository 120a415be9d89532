"""From similarities to evidence, verdicts and hands: functions on arrays."""
