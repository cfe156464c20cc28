"""The converters' drivers, one file a device."""
