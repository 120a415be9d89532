"""From each old format of what users store to the next. Nothing else knows of old formats."""
