"""Hypothesis tests that find the columns and the interactions that predict a target."""
