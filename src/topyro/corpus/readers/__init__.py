"""Released pickles name classes of `topyro.io` by these modules."""
