"""Problems and their answers: validation, the checkers and the cost functions."""
