# Python and R together, for `make test`. The package itself and its Python tools come from pyproject.toml.
name: residlens
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - xgboost=*=cpu*
  - rpy2>=3.6
  - r-base>=4.4
  - r-reticulate>=1.41
  - r-gbm
  - r-caret
  - r-ggplot2
  - r-tibble
  - r-zoo
  - r-xts
  - r-bit64
  - r-testthat
  - r-withr
  - r-lintr
  - r-roxygen2
  - r-knitr
  - r-rmarkdown
  - r-remotes
  - r-pkgload
  - pandoc
  - uv
