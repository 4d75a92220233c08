# The Bayesian peer: MultiNest on Apprentice's objective. The Makefile adds pyapprentice.
name: apprentice
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pymultinest
  - multinest
  - numba
  - numpy<2
  - scipy
  - scikit-learn
  - h5py
  - pip
