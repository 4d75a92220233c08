# Rivet and the generators. prof2-bayes only runs them, so they keep the Python that Rivet is built for.
name: generators
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rivet=4.1
  - yoda=2.1
  - pythia8
  - herwig
  - sherpa=2.2
