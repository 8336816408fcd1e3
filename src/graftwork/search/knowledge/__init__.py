"""What an expert knows and the default search uses: constraints, units, losses and formulas."""
