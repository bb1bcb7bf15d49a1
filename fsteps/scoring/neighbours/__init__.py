"""Methods that compare each row with its neighbours."""
