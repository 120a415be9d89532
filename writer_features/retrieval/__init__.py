"""From page vectors to rankings and their scores: functions on arrays."""
