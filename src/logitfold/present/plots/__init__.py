"""The pictures behind `logitfold.plot`, one family to a file."""
