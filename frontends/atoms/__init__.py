"""MIPS atoms written as C macros, as in Ed94/pikuma_ps1."""
