"""The running counts that a gradient trainer keeps, as places in one array."""

# The rows given so far, their weight, and their weight in the loss; how often their class changed,
# and the last one; the epochs, steps and visits to rows; the sum of squared residuals; and the loss
# since the last record, with its weight.
COUNTS = (
    *("rows", "total", "mass", "changes", "last_class"),
    *("epochs", "steps", "visits", "squares", "loss", "loss_mass"),
)
ROWS, TOTAL, MASS, CHANGES, LAST_CLASS = range(5)
EPOCHS, STEPS, VISITS, SQUARES, LOSS, LOSS_MASS = range(5, len(COUNTS))
