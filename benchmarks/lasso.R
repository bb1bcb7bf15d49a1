# Usage: Rscript lasso.R FILE ROWS   The file holds the columns as doubles, and last the classes.
# Prints the seconds of five-fold cv.glmnet, and the positions of the columns that it keeps.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), as.integer(arguments[2]))
x <- values[, -ncol(values)]
y <- factor(values[, ncol(values)])
family <- if (nlevels(y) > 2) "multinomial" else "binomial"

times <- c()
while (length(times) < 3 && sum(times) < 8) {
  set.seed(0)
  started <- Sys.time()
  fit <- cv.glmnet(x, y, family = family, type.multinomial = "grouped", nfolds = 5)
  times <- c(times, as.numeric(Sys.time() - started, units = "secs"))
}
cat(min(times), unlist(predict(fit, type = "nonzero")), "\n")
