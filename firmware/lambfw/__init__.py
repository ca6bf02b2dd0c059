"""The firmware of a lambnode, for MicroPython. The host runs this same source."""
