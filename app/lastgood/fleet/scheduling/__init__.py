"""Which run goes to which slot, and when."""
