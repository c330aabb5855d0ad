"""The installer's tools: doctor, wiring test, calibration, recorder and bench."""
