"""Ways to spoil a clean picture, for training and testing. Only `resample` works without torch."""
