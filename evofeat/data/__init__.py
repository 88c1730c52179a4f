"""Reading what users have: recordings, corpora and tables."""
