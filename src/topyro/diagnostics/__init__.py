"""Topic quality, calibration error and the ArviZ export."""
