"""Training: recipes, sampling and the loop."""
