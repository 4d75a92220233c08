# The real Professor, as the tests' oracle. It cannot share an environment with Rivet 4.
name: professor
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - professor=2.5.1
  - yoda=2.1
  - iminuit
  - pip
