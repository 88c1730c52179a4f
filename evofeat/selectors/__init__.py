"""Feature selectors, and an ensemble classifier over the masks of their fronts."""
