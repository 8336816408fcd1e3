"""The default search: a weighted sum of evolved terms, validated as a whole on folds."""
