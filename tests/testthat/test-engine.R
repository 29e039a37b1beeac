listed <- unlist(python_project()$dependencies)

test_that("R asks for what pyproject.toml lists, without XGBoost's GPU libraries", {
  expect_identical(python_requirements("numpy", FALSE, "Darwin"), listed)
  for (system in c("Linux", "Windows")) {
    asked <- python_requirements("numpy", FALSE, system)
    expect_match(setdiff(asked, listed), "^xgboost-cpu>=")
    expect_identical(sub("-cpu", "", asked), listed)
  }
  expect_identical(python_requirements("xgboost", FALSE, "Linux"), listed)
})

test_that("a running Python is not asked again for a library that it has", {
  expect_match(setdiff(listed, python_requirements(c("numpy", "pandas<9"), TRUE, "Darwin")), "^(numpy|pandas)>=")
  expect_length(python_requirements(c("numpy", "pandas<9"), TRUE, "Darwin"), length(listed) - 2)
})

test_that("a Python that is too old, or cannot be had, gets the remedy", {
  old <- list(python = "/usr/bin/python3", version = numeric_version("3.9"))
  local_mocked_bindings(py_config = function() old, .package = "reticulate")
  expect_error(start_python(), "python3 is 3.9. Restart R.*RETICULATE_PYTHON", class = "residlens_error")
  local_mocked_bindings(py_config = function() stop("no download"), .package = "reticulate")
  expect_error(start_python(), "no download\nInstall Python 3.*py_require", class = "residlens_error")
})
