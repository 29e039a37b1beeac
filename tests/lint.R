# Lint every R file. Run it from the repository's root.
# lintr looks for functions in one file or in the loaded package, so the bridge's scripts are attached too.
pkgload::load_all(quiet = TRUE)
scripts <- attach(NULL, name = "bridge")
for (path in Sys.glob("python/residlens/r/*.R")) sys.source(path, scripts)

folders <- c("R", "python", "inst", "tests", "vignettes", "benchmarks", "examples")
files <- list.files(folders, "[.]R(md)?$", full.names = TRUE, recursive = TRUE)
found <- unlist(lapply(files, lintr::lint), recursive = FALSE)
for (one in found) print(one)
cat(length(found), "lints in", length(files), "R files\n")
quit(status = length(found) > 0)
