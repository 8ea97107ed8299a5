"""Scores, benchmark layouts and figures. Only `features` needs torch."""
