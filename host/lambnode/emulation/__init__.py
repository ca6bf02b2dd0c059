"""Boards without hardware, behind a serial port."""
