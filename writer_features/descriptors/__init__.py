"""Local descriptors of handwriting: functions on arrays."""
