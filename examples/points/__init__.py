"""A points ledger that follows orders."""
