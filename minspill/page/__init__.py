"""Results as one HTML page that needs no network. docs/report.md is the guide."""
