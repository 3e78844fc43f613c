"""How often the analyses err on simulated data, against bounds. See docs/calibration.md."""
