"""The statistics: covariance, likelihood, peaks, calibration and regions."""
