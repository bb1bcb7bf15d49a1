# Usage: Rscript forests.R FILE ROWS THREADS JOB TREES RUNS
# FILE holds doubles, column after column, and the class last. Prints seconds, then a value per column.
arguments <- commandArgs(trailingOnly = TRUE)
numbers <- as.integer(arguments[-c(1, 4)])
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), numbers[1])
x <- as.data.frame(values[, -ncol(values)])
y <- factor(values[, ncol(values)])
settings <- list(x = x, y = y, num.threads = numbers[2], num.trees = numbers[3])
invisible(loadNamespace("ranger"))
set.seed(1)
seconds <- system.time(answer <- switch(arguments[4],
  ranger = do.call(ranger::ranger, c(settings, importance = "permutation", verbose = FALSE))$variable.importance,
  # Boruta grows one forest fewer than maxRuns.
  Boruta = do.call(Boruta::Boruta, c(settings, maxRuns = numbers[4] + 1))$finalDecision == "Confirmed"
))[["elapsed"]]
cat(seconds, as.numeric(answer))
