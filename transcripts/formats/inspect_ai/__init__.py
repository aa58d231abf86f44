"""The evaluation logs of Inspect."""
