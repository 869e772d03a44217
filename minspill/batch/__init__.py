"""Runs a verb over files and their problems, in this process or in several."""
