"""Sizes past which input is refused. Each is far above real use."""

MAX_CLASSES = 1_000
MAX_LEVELS = 1_000_000
MAX_FILE_COLUMNS = 100_000
MAX_TERMS = 20_000_000
MAX_UNPENALISED = 5_000  # coefficients: every step factorises their Hessian
MAX_ODDS_COEFFICIENTS = 2_000  # each has its own profile
