"""Programs on a machine: the problem that MIR, AMX, SME and `.spill` input becomes."""
