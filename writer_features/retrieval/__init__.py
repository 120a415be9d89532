"""From vectors to rankings, and the metrics of those: functions on arrays."""
