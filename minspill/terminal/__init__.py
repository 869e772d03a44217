"""Results as text for people. All that minspill itself writes there is ASCII."""
