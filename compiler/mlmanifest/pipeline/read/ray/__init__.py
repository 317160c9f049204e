"""Ray job records and submit bodies."""
