"""The catalogue of models, their files and cards, and import and export."""
