"""Sizes past which input is refused. Each is far above real use."""

MAX_CLASSES = 1_000
MAX_LEVELS = 1_000_000
MAX_FILE_COLUMNS = 100_000
MAX_TERMS = 20_000_000
