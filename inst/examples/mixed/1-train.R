# Train an error model in R. Then run 2-explain.py and 3-read.R in the same folder. The data are generated.
table <- residlens::demo_case_study()
write.csv(table, "run.csv", row.names = FALSE)

set.seed(1)
table$residual <- table$simulated - table$observed
fit <- caret::train(
  residual ~ shortwave + longwave + air_temp + canopy_temp + wind_speed, table,
  method = "gbm", preProcess = "pca", verbose = FALSE, trControl = caret::trainControl("none"),
  tuneGrid = data.frame(n.trees = 200, interaction.depth = 4, shrinkage = 0.05, n.minobsinnode = 10)
)
saveRDS(fit, "fit.rds")
