"""The spline-shaped filter bank of Vignolo et al."""
