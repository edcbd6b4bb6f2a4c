"""One module for each kind of figure. Each `plan` picks what the cases can show."""
