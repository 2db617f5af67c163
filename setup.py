"""flows/, tasks/ and data/ install inside the package, where they cannot collide with a user's own modules."""

from setuptools import find_packages, setup

OUTSIDE_SRC = ("data", "flows", "tasks")
inner = find_packages(".", include=[*OUTSIDE_SRC, *(f"{name}.*" for name in OUTSIDE_SRC)])

setup(
    packages=sorted({*find_packages("src"), *(f"downslope.{name}" for name in inner)}),
    package_dir={"downslope": "src/downslope"} | {f"downslope.{name}": name for name in OUTSIDE_SRC},
)
