"""The second paper's campaign and tables, repeated on simulated specimens."""
