"""The kinds of figure. Each returns the charts that the cases support, which may be none."""
