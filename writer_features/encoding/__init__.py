"""From local descriptors to one vector a page: functions on arrays."""
