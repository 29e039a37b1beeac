# Train a caret model of Manning's n. The reaches and their attributes are real NHDPlusV2; the roughness is generated.
# Usage: RESIDLENS_DATA=FOLDER Rscript 1-train.R
# Then run 2-explain.py and 3-predict.py in the same working folder. All three write to residlens-lab/.
reaches <- residlens::read_table(file.path(Sys.getenv("RESIDLENS_DATA"), "rivers", "nhdplus_reaches.csv"))
reaches <- subset(reaches, slope > 1e-5 & pathlength > 0)

# Generated: steep reaches are rougher and large rivers smoother, with 10% noise. Length and path play no part.
set.seed(1)
reaches$n <- 0.2 * reaches$slope^0.2 * reaches$arbolatesu^-0.1 * rlnorm(nrow(reaches), 0, 0.1)

fit <- caret::train(
  log(n) ~ log(slope) + log(arbolatesu) + lengthkm + pathlength, reaches,
  method = "gbm", verbose = FALSE, trControl = caret::trainControl("cv", number = 5),
  tuneGrid = expand.grid(n.trees = c(200, 400), interaction.depth = c(1, 3), shrinkage = 0.05, n.minobsinnode = 10)
)
print(caret::getTrainPerf(fit))

dir.create("residlens-lab", showWarnings = FALSE)
saveRDS(fit, "residlens-lab/fit.rds")
write.csv(reaches, "residlens-lab/gauges.csv", row.names = FALSE)
