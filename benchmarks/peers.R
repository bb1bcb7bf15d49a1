# Usage: Rscript peers.R FOLDER ROWS THREADS JOB...   Prints "job seconds answer..." for each job.
arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
threads <- as.integer(arguments[3])
columns <- read.csv(file.path(arguments[1], "columns.csv"))
values <- matrix(readBin(file.path(arguments[1], "values"), "double", n * nrow(columns)), n)
data <- as.data.frame(values)
names(data) <- columns$name
for (name in columns$name[columns$factor == "True"]) {
  data[[name]] <- factor(data[[name]], exclude = -1)
}
x <- data[names(data) != "y"]
y <- data$y
picks <- min(50, ncol(x))
jobs <- arguments[-(1:3)]
if (any(jobs %in% c("mrmr", "jmi", "cmim"))) {
  # praznik's bins depend on where a column lies; on [1, 2] they are the ones that fsteps uses.
  x[] <- lapply(x, function(v) if (is.factor(v)) v else 1 + (v - min(v)) / diff(range(v)))
}

everyday <- function() {
  recipes::recipe(Sale_Price ~ ., data) |>
    recipes::step_impute_median(recipes::all_numeric_predictors()) |>
    recipes::step_normalize(recipes::all_numeric_predictors()) |>
    recipes::step_impute_mode(recipes::all_nominal_predictors()) |>
    recipes::step_dummy(recipes::all_nominal_predictors()) |>
    recipes::prep()
}
prepped <- NULL
work <- list(
  mrmr = function() names(praznik::MRMR(x, y, picks, threads = threads)$selection),
  jmi = function() names(praznik::JMI(x, y, picks, threads = threads)$selection),
  cmim = function() names(praznik::CMIM(x, y, picks, threads = threads)$selection),
  loop = function() {
    for (resample in 1:100) {
      rows <- sample(n, 0.75 * n)
      praznik::MRMR(x[rows, ], y[rows], 20, threads = threads)
    }
  },
  prep = function() invisible({ prepped <<- everyday(); recipes::bake(prepped, data); NULL }),
  bake = function() invisible({ recipes::bake(prepped, data); NULL }),
  one = function() invisible({ recipes::bake(prepped, data[1, ]); NULL })
)

for (job in jobs) {
  times <- c()
  while (length(times) == 0 || (times[1] < 8 && (length(times) < 3 || (sum(times) < 0.6 && length(times) < 30)))) {
    started <- Sys.time()
    answer <- work[[job]]()
    times <- c(times, as.numeric(Sys.time() - started, units = "secs"))
  }
  cat(job, min(times), answer, "\n")
}
