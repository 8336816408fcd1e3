"""The compiled layer: operators, expression store, evaluation, variation and selection."""
