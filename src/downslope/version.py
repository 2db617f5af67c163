"""The version of the package, and of each kind of file that it writes.

A format's number rises only when an older version could not read the file. Added keys leave it as it is.
"""

from typing import Final

VERSION = "0.2.0"
MODEL_FORMAT: Final = 2  # model.json
RESULT_FORMAT: Final = 1  # result.json
JOBS_FORMAT: Final = 1  # downslope.toml
