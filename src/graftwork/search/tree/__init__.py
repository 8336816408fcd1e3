"""Classic tree GP: one generation loop, and the controls that plug into it."""
