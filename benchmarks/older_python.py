"""Some peers have no build for our Python. `OLDER_PYTHON` names an interpreter that has them.

It imports this module, `harness` and `peers`, which therefore keep to Python 3.11's syntax.
"""

import os
import pickle
import subprocess
import sys
import warnings

INTERPRETER = os.environ.get("OLDER_PYTHON")


def call(function, *arguments):
    """Run a function of those modules there. It does its own timing, which omits the transfer."""
    request = pickle.dumps((function, arguments))
    done = subprocess.run(
        [INTERPRETER, __file__], input=request, stdout=subprocess.PIPE, check=True
    )
    return pickle.loads(done.stdout)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    function, arguments = pickle.load(sys.stdin.buffer)
    pickle.dump(function(*arguments), sys.stdout.buffer)
