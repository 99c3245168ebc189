"""All that one step of a search is worked out from: its candidates, its runs and its costs."""
