"""What each verb does with one problem. `minspill.batch` runs them over many."""
