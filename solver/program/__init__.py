"""The stages that allocate a program."""
