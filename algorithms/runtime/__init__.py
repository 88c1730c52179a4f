"""Infrastructure shared by the loops: seeding, scoring, checkpoints and progress."""
