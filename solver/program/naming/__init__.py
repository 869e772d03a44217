"""From a plan to an allocation: register names, slot numbers and the code in the gaps."""
