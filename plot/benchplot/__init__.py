"""Draws result folders. All statistics come from `bench`; this package only shows them."""
