# Everything that the tests use, except Professor (tests/professor.yml), which cannot live beside Rivet 4.
name: prof2-bayes
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - rivet=4.1
  - yoda=2.1
  - pythia8
  - herwig
  - sherpa=2.2
  - parsl
  - botorch
  - pytorch=*=cpu_generic*
  - numpy
  - scipy
  - iminuit
  - dynesty
  - matplotlib-base
  - jinja2
  - pylatexenc
  - tqdm
  - psutil
  - h5py
  - pyyaml
  - pytest
  - hypothesis
  - ruff
  - mypy
