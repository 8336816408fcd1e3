"""Turn a table into a short formula that still holds on new data."""
