"""The programs: station, plant and command line."""
