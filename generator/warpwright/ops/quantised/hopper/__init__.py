"""The quantised products on Hopper's core."""
