"""`python -m logitfold`."""

from logitfold.cli import main

if __name__ == "__main__":
    main()
