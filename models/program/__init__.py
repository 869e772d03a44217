"""Integer models of register allocation for a program."""
