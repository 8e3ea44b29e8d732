"""How well a model predicts: splits, metrics and intervals."""
