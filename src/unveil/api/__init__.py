"""The one restoring path, for arrays, files and frames."""
