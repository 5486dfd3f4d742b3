"""The runtime: what a backend knows about its device."""
